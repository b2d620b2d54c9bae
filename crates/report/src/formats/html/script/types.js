// The shapes that data.rs, regions.rs, stack.rs and symbols.rs write. Every name in them is the user's.

/**
 * @typedef {"passed" | "failed" | "unchecked"} Status
 * @typedef {"within" | "near" | "over"} Standing
 * @typedef {"file" | "library" | "section"} Grouping
 * @typedef {"symbol" | Grouping} Listing
 * @typedef {"code" | "constants" | "data" | "zeroed" | "stack-or-heap" | "load-image" | "gap"
 *   | "room" | "free" | "reserved" | "filler" | "stray"} Filling
 * @typedef {{ bytes: number, rounded: string, exact: string }} Figure
 * @typedef {{ bytes: number, exact: string }} Delta
 * @typedef {{ summary: Summary, images: Firmware[], names: string[] }} Data
 */

/**
 * @typedef {object} Summary
 * @property {"gate" | "top" | "diff" | "stack"} view
 * @property {Grouping} grouping
 * @property {Status} status
 * @property {string} title
 * @property {string | null} tally
 * @property {Lead | null} lead
 * @property {number} opening The index of the image to show first.
 * @property {Shared[]} shared
 * @property {string | null} baseline
 * @property {string[]} gone
 * @property {Finding[]} problems
 */

/**
 * @typedef {object} Shared A cause or a finding that several images have.
 * @property {string} label
 * @property {Finding["level"] | null} level Null for a cause.
 * @property {string} text
 * @property {string} images
 */

/**
 * @typedef {object} Lead What failed; or, with no fault, the tightest region.
 * @property {number | null} image Its index.
 * @property {{ code: string | null, message: string } | null} fault
 * @property {Gauge | null} gauge
 */

/**
 * @typedef {object} Gauge
 * @property {string} region
 * @property {number | null} share
 * @property {string | null} margin
 * @property {Standing} standing
 */

/**
 * @typedef {object} Firmware An image; the DOM has taken that name.
 * @property {string} name
 * @property {Status} status
 * @property {string} verdict
 * @property {"new" | "gone" | null} change
 * @property {boolean} isCompared
 * @property {boolean} isMerged From a JSON report, which has no symbols and no maps.
 * @property {string[]} facts
 * @property {string[]} caveats
 * @property {Cause[]} causes
 * @property {Region[]} regions
 * @property {Total[]} totals
 * @property {Stack | null} stack
 * @property {Finding[]} findings
 * @property {string[]} allowed
 * @property {Reservation[]} reserved
 * @property {number[]} symbols Packed, as symbols.rs says.
 * @property {number[]} references Packed. Empty where they cannot be followed.
 */

/**
 * @typedef {object} Cause
 * @property {{ region: string, delta: Delta }[]} changes
 * @property {string[]} words Every second one is a name.
 */

/**
 * @typedef {object} Region
 * @property {string} name
 * @property {"flash" | "ram" | null} kind
 * @property {string | null} origin
 * @property {string | null} end
 * @property {Figure | null} length
 * @property {Figure | null} used
 * @property {Figure | null} budget
 * @property {number | null} share Of its limit, in hundredths of a percent.
 * @property {string | null} margin
 * @property {Standing} standing
 * @property {Delta | null} delta
 * @property {"new" | "gone" | null} change
 * @property {Figure | null} maxGrowth
 * @property {string | null} spare
 * @property {Stretch[]} stretches
 * @property {number | null} budgetLine In bytes from the start of the map.
 * @property {string[]} faults The codes of the findings that fail it.
 * @property {{ name: string | null, offset: number, bytes: number }[]} covered
 *   The reserved ranges that sections lie in.
 * @property {number[]} parts Packed.
 */

/**
 * @typedef {object} Stack
 * @property {StackRoot} main Its steps are the roots that are active in the worst case.
 * @property {StackRoot[]} roots
 * @property {boolean} isNews Whether it has a budget, or has changed.
 * @property {StackFrame[]} largest
 * @property {StackFrame[]} grown
 * @property {string[]} toState Lines for budgets.toml.
 */

/**
 * @typedef {object} StackRoot
 * @property {string[]} names More than one for handlers that are alike.
 * @property {string} kind
 * @property {string} depth
 * @property {string | null} limit
 * @property {number | null} share Of its limit, in hundredths of a percent.
 * @property {Standing} standing
 * @property {string} status
 * @property {Delta | string | null} change Words where there is no figure.
 * @property {StackStep[]} steps
 * @property {string[]} asides
 * @property {string[]} assumptions
 * @property {string[]} obstacles
 */

/**
 * @typedef {{ name: string, bytes: number, remarks: string, at: string | null }} StackStep
 * @typedef {{ name: string, size: string, delta: Delta | null, at: string | null }} StackFrame
 */

/**
 * @typedef {object} Stretch
 * @property {Filling} filling
 * @property {boolean} isOpen
 * @property {string | null} section
 * @property {string | null} reservedFor
 * @property {string} start
 * @property {string} end
 * @property {Figure} size
 */

/**
 * @typedef {object} Reservation
 * @property {string | null} name
 * @property {string} start
 * @property {string} end
 * @property {Figure} size
 */

/**
 * @typedef {object} Total The flat binary, a group or an artifact.
 * @property {Stretch[]} stretches Of a flat binary that has much filler.
 * @property {string} name
 * @property {Figure} used
 * @property {Delta | null} delta
 * @property {Figure | null} budget
 * @property {string | null} margin
 * @property {Standing} standing
 */

/**
 * @typedef {object} Finding
 * @property {"error" | "warning" | "note"} level
 * @property {string | null} code
 * @property {string} message
 * @property {{ place: string, line: number, parts: [string, string, string] } | null} excerpt
 *   The middle part is the marked one.
 * @property {string[][]} notes The lines of each.
 * @property {string | null} help
 */

export {};
