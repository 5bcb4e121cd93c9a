//! Known failures in error texts.
