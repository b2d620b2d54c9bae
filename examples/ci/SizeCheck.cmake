# size_check_after_build(TARGET [IMAGE name] [CONFIG file])
#
# Checks TARGET each time that it is linked, and fails the build if it is over budget. IMAGE is its
# name in budgets.toml, by default the target's. CONFIG is by default the top folder's budgets.toml.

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
  # Without --no-build, an image's `build` command would start this build from inside itself.
  add_custom_command(
    TARGET "${target}" POST_BUILD
    COMMAND "${SIZE_CHECK_PROGRAM}" --no-build --config "${name}" --image "${given_IMAGE}"
            "$<TARGET_FILE:${target}>"
    WORKING_DIRECTORY "${folder}"
    VERBATIM)
endfunction()
