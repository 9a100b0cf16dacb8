#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod abi;
mod config;
mod console;
#[doc(hidden)]
pub mod guest;
mod output;
mod record;
mod roles;
#[doc(hidden)]
pub mod serve;
mod state;
mod store;
pub mod testing;
mod value;

pub use config::{Config, Setting};
pub use console::log;
pub use output::Output;
pub use record::{Field, Record, WHOLE_RECORD};
pub use roles::{Context, Format, Map, Process, Time, Timer, Watermark, WholeWindow, Window};
pub use serve::AnyWindow;
pub use state::{Migration, Plain, State, StateFormat};
pub use value::Value;

/// An error refuses the config, or rejects one record and undoes all that it did.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A clock or a watermark that is not known. Other times are in milliseconds from 1970.
pub const NO_TIME: i64 = i64::MIN;
