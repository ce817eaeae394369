//! `mbongo-infer:v1`, rule by rule, and the golden vectors in `vectors/`.

mod canonical;
mod fixture;
mod input;
mod job_spec;
mod output;
mod preflight;
mod vectors;
