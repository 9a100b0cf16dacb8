//! What the module's exported functions do.

use std::cell::RefCell;

pub use crate::abi::Request;
use crate::abi::{Entry, ROLES, Span, VERSION};
use crate::serve::{Export, Server};
use crate::{Config, Output, Result, Value, console};

/// Gives the module its roles, each with a setup: a `fn(&Config) -> Result<T>`.
///
/// The roles are `format`, `time`, `watermark`, `map`, `process`, and one of `window`,
/// `whole_window` and `any_window`. `T` has the trait of that name, or is an
/// [`AnyWindow`](crate::AnyWindow).
#[macro_export]
macro_rules! export {
    ($($role:ident: $setup:expr),+ $(,)?) => {
        const _: () = {
            fn wasmflow_roles() -> Vec<$crate::serve::Export> {
                vec![$($crate::serve::$role($setup)),+]
            }

            #[unsafe(no_mangle)]
            extern "C" fn wasmflow_describe() -> u32 {
                $crate::guest::describe(wasmflow_roles())
            }

            #[unsafe(no_mangle)]
            extern "C" fn wasmflow_buffer(size: usize) -> *mut u64 {
                $crate::guest::buffer(size)
            }

            #[unsafe(no_mangle)]
            extern "C" fn wasmflow_configure(request: &mut $crate::guest::Request) -> u32 {
                $crate::guest::configure(wasmflow_roles(), request)
            }

            #[unsafe(no_mangle)]
            extern "C" fn wasmflow_run(request: &mut $crate::guest::Request) -> u32 {
                $crate::guest::run(request)
            }
        };
    };
}

/// All that must outlive a call.
#[derive(Default)]
struct Guest {
    servers: [Option<Server>; ROLES],
    buffer: Vec<u64>,
    output: Output,
    error: String,
}

thread_local! {
    static GUEST: RefCell<Guest> = RefCell::default();
}

pub fn describe(roles: Vec<Export>) -> u32 {
    roles.iter().fold(VERSION << 16, |bits, export| bits | 1 << export.role as u32)
}

pub fn buffer(size: usize) -> *mut u64 {
    GUEST.with_borrow_mut(|guest| {
        guest.buffer = Vec::new();
        match guest.buffer.try_reserve_exact(size.div_ceil(8)) {
            Ok(()) => guest.buffer.as_mut_ptr(),
            Err(_) => std::ptr::null_mut(),
        }
    })
}

pub fn configure(roles: Vec<Export>, request: &mut Request) -> u32 {
    console::report_panics();
    answer(request, |guest, request| {
        // SAFETY: The host wrote these entries.
        let settings: &[Entry] = unsafe { request.items.things() };
        let config = Config::new(settings.iter().map(|s| (s.name(), Value::of(&s.value))));
        let mut exports = roles.into_iter().filter(|export| export.role as u32 == request.role);
        let (Some(export), None) = (exports.next(), exports.next()) else {
            return Err("export! must name this role once".into());
        };
        guest.servers[request.role as usize] = Some((export.start)(&config)?);
        guest.output = config.declared.into_inner();
        Ok(())
    })
}

pub fn run(request: &mut Request) -> u32 {
    answer(request, |guest, request| {
        guest.output.clear();
        let server = guest.servers[request.role as usize].as_mut();
        server.ok_or("the role has no config")?(request, &mut guest.output)
    })
}

fn answer(request: &mut Request, work: impl FnOnce(&mut Guest, &mut Request) -> Result) -> u32 {
    GUEST.with_borrow_mut(|guest| match work(guest, request) {
        Ok(()) => {
            request.output = Span::of(&guest.output.entries);
            0
        }
        Err(error) => {
            guest.error = error.to_string();
            request.error = Span::of(guest.error.as_bytes());
            1
        }
    })
}
