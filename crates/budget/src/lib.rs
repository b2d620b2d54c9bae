//! budgets.toml, findings and the rules that raise them.
