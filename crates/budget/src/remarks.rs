//! What a check found beside its verdict.

use size_check_base::Problem;

#[derive(Default)]
pub struct Remarks {
    /// Why the rows say less than they might.
    pub caveats: Vec<String>,
    pub problems: Vec<Problem>,
}
