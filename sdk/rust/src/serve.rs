//! Each role's loop over a batch. It is compiled anew for each plugin, whose functions it inlines.
//! The functions are named for the roles in [`export!`](crate::export).

use std::ptr;

use crate::abi::{Event, RawValue, Request, Role, Tag, op};
use crate::store::Store;
use crate::{
    Config, Context, Format, Map, NO_TIME, Output, Process, Record, Result, Time, Timer, Watermark,
    WholeWindow, Window,
};

/// A role that has its config.
pub type Server = Box<dyn FnMut(&mut Request, &mut Output) -> Result>;

/// A role that awaits its config.
pub struct Export {
    pub(crate) role: Role,
    pub(crate) start: Start<Result<Server>>,
}

type Start<T> = Box<dyn FnOnce(&Config) -> T>;
type Setup<T> = fn(&Config) -> Result<T>;

fn export<T: 'static>(role: Role, setup: Setup<T>, serve: fn(T, &Config) -> Server) -> Export {
    Export { role, start: Box::new(move |config| Ok(serve(setup(config)?, config))) }
}

fn width(stride: usize) -> usize {
    (stride - size_of::<Event>()) / size_of::<RawValue>()
}

#[inline(always)]
fn each(request: &mut Request, mut handle: impl FnMut(usize, &mut Record) -> Result) -> Result {
    let (items, stride) = (request.items, request.stride);
    for i in 0..items.count {
        // SAFETY: The host wrote these events. It reads `at` after a trap, unknown to the compiler.
        let record = unsafe {
            ptr::write_volatile(&mut request.at, i);
            &mut *Record::at(items.address.add(i * stride), width(stride))
        };
        if record.event.op != op::SKIP {
            handle(i, record)?;
        }
    }
    request.at = items.count; // No one event is to blame for what follows.
    Ok(())
}

#[inline(always)]
fn output_of(event: usize, out: &mut Output) -> &mut Output {
    out.event = event;
    out
}

pub fn format<T: Format>(setup: Setup<T>) -> Export {
    export(Role::Format, setup, |plugin, _| {
        Box::new(move |request, out| {
            each(request, |i, record| plugin.decode(record.values[0].bytes(), output_of(i, out)))
        })
    })
}

pub fn time<T: Time>(setup: Setup<T>) -> Export {
    export(Role::Time, setup, |plugin, _| {
        Box::new(move |request, _| {
            each(request, |_, record| {
                record.event.argument = plugin.time(record)?;
                Ok(())
            })
        })
    })
}

pub fn watermark<T: Watermark>(setup: Setup<T>) -> Export {
    export(Role::Watermark, setup, |plugin, config| {
        let mut states = Store::declare(config, T::FORMAT);
        Box::new(move |request, _| {
            let outcome = each(request, |_, record| {
                let Event { op, state, clock, .. } = record.event;
                if op == op::MIGRATE {
                    return states.migrate(record);
                }
                let (state, mut answer) = (states.at(state)?, NO_TIME);
                if op != op::POLL {
                    answer = plugin.observe(state, record)?.unwrap_or(NO_TIME);
                }
                if op != op::RECORD {
                    answer = answer.max(plugin.poll(state, clock).unwrap_or(NO_TIME));
                }
                record.event.argument = answer;
                Ok(())
            });
            states.close(outcome)
        })
    })
}

pub fn map<T: Map>(setup: Setup<T>) -> Export {
    export(Role::Map, setup, |plugin, _| {
        Box::new(move |request, out| {
            each(request, |i, record| plugin.map(record, output_of(i, out)))
        })
    })
}

pub fn process<T: Process>(setup: Setup<T>) -> Export {
    export(Role::Process, setup, |plugin, config| {
        let (mut states, fields) = (Store::declare(config, T::FORMAT), config.fields.get());
        Box::new(move |request, out| {
            // SAFETY: The host wrote these values.
            let names = unsafe { request.keys.things() };
            let outcome = each(request, |i, record| {
                let Event { op, state, time, clock, argument: watermark } = record.event;
                if op == op::MIGRATE {
                    return states.migrate(record);
                }
                let (state, key) = (states.at(state)?, &record.values[fields..]);
                let context = &mut Context { watermark, clock, names, key, out: output_of(i, out) };
                match op {
                    op::EVENT_TIMER => plugin.timer(state, Timer::Event(time), context),
                    op::CLOCK_TIMER => plugin.timer(state, Timer::Clock(time), context),
                    _ => plugin.record(state, record, context),
                }
            });
            states.close(outcome)
        })
    })
}

pub fn window<T: Window>(setup: Setup<T>) -> Export {
    export(Role::Window, setup, serve_window)
}

fn serve_window<T: Window>(plugin: T, config: &Config) -> Server {
    let mut states = Store::declare(config, T::FORMAT);
    Box::new(move |request, out| {
        let outcome = each(request, |i, record| {
            let event = &record.event;
            if event.op == op::RECORD {
                return plugin.add(states.at(event.state)?, record);
            }
            match event.op {
                op::MERGE => {
                    states.merge(event.state, event.argument as u32, |a, b| plugin.merge(a, b))
                }
                op::RESULT => plugin.result(
                    states.at(event.state)?,
                    event.time..event.clock,
                    output_of(i, out),
                ),
                _ => states.migrate(record),
            }
        });
        states.close(outcome)
    })
}

pub fn whole_window<T: WholeWindow>(setup: Setup<T>) -> Export {
    export(Role::Window, setup, serve_whole_window)
}

fn serve_whole_window<T: WholeWindow>(plugin: T, config: &Config) -> Server {
    config.declare(Tag::WholeWindow, "", 0);
    Box::new(move |request, out| {
        let stride = request.stride;
        each(request, |i, record| {
            let Event { op, time, clock, argument: span, .. } = record.event;
            if op == op::RECORD {
                return plugin.check(record);
            }
            let (first, count) = (span as u32 as usize, (span >> 32) as usize);
            // SAFETY: The argument of a result is a span of records.
            let row = |k| unsafe { &*Record::at((first + k * stride) as _, width(stride)) };
            plugin.result(&Vec::from_iter((0..count).map(row)), time..clock, output_of(i, out))
        })
    })
}

/// A window function of any type, for a setup that lets its config choose.
pub struct AnyWindow(Start<Server>);

impl AnyWindow {
    /// Holds a [`Window`].
    pub fn incremental(plugin: impl Window) -> Self {
        Self(Box::new(|config| serve_window(plugin, config)))
    }

    /// Holds a [`WholeWindow`].
    pub fn whole(plugin: impl WholeWindow) -> Self {
        Self(Box::new(|config| serve_whole_window(plugin, config)))
    }
}

pub fn any_window(setup: Setup<AnyWindow>) -> Export {
    export(Role::Window, setup, |window, config| window.0(config))
}
