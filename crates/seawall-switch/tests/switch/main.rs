//! Switches and gray routing on paused time.

mod gray;
mod positions;
mod switched;
