//! Where a firmware's sections lie and what they use.
