# size_check_after_build(TARGET [IMAGE name] [CONFIG file])
#
# Checks TARGET each time that it is linked, and fails the build if it is over budget. IMAGE is its
# name in budgets.toml, by default the target's. CONFIG is by default the top folder's budgets.toml.

if(CMAKE_SCRIPT_MODE_FILE)
  # size-check measures the builds that it starts itself, and cannot if they fail.
  if(NOT DEFINED ENV{SIZE_CHECK_BUILDING})
    # Without --no-build, the image's `build` command would start this build from inside itself.
    execute_process(
      COMMAND "${PROGRAM}" --no-build "--config=${CONFIG}" "--image=${IMAGE}" "${ELF}"
      RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "${IMAGE} did not pass size-check (status ${status})")
    endif()
  endif()
  return()
endif()

find_program(SIZE_CHECK_PROGRAM size-check REQUIRED NO_CMAKE_FIND_ROOT_PATH)

function(size_check_after_build target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "IMAGE;CONFIG" "")
  if(NOT given_IMAGE)
    set(given_IMAGE "${target}")
  endif()
  if(NOT given_CONFIG)
    set(given_CONFIG "${CMAKE_SOURCE_DIR}/budgets.toml")
  endif()
  get_filename_component(config "${given_CONFIG}" ABSOLUTE)
  get_filename_component(folder "${config}" DIRECTORY)
  get_filename_component(name "${config}" NAME)

  # An edited budget links the target again, and so checks it again.
  set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS "${config}")
  add_custom_command(
    TARGET "${target}" POST_BUILD
    COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=${SIZE_CHECK_PROGRAM}" "-DCONFIG=${name}"
            "-DIMAGE=${given_IMAGE}" "-DELF=$<TARGET_FILE:${target}>"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    WORKING_DIRECTORY "${folder}"
    VERBATIM)
endfunction()
