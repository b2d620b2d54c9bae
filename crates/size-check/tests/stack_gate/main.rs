//! The stack as users meet it: the command, the rule, the budgets, the annotations and the changes.

mod annotations;
mod budgets;
mod changes;
mod command;
mod compiled;
mod overflow;
mod support;
