//! Size budgets and placement checks for embedded firmware.
