//! Answers that come twice, and jobs that are approved between two ticks.
