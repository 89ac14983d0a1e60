//! Outages and letters that could waste the budget.
