//! The jobs that people come to the dashboard for, from first key to last.
