// Every test in one process, so that each browser starts once. A test file also runs by itself.

import "./address.test.js";
import "./history.test.js";
import "./labels.test.js";
import "./memory.test.js";
import "./names.test.js";
import "./report.test.js";
import "./scale.test.js";
import "./stack.test.js";
import "./sums.test.js";
import "./verdict.test.js";
