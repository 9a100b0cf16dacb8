//! Makes the arguments of a plugin's functions, so that `cargo test` can call them.

use crate::abi::{Entry, Event, RawValue, Tag, op};
use crate::{Config, Context, NO_TIME, Output, Record, Result, Timer, Value};

/// Makes records with the fields that a plugin asked for. It never frees them.
pub struct Host {
    fields: Vec<String>,
}

impl Host {
    /// Runs a setup. A setting inside a list or a mapping has a name with dots, such as `tags.0`.
    pub fn configure<T>(
        setup: fn(&Config) -> Result<T>,
        settings: &[(&str, Value)],
    ) -> Result<(T, Self)> {
        let config = Config::new(settings.iter().cloned());
        let plugin = setup(&config)?;
        let declared = config.declared.into_inner();
        let fields = declared.entries.iter().filter(|entry| entry.tag == Tag::Field);
        Ok((plugin, Self { fields: fields.map(|entry| entry.name().to_owned()).collect() }))
    }

    /// Makes a record with that event time. Its clock is the member `$clock`, if it has one.
    pub fn record(&self, time: i64, members: &[(&str, Value)]) -> &'static Record {
        let find = |name: &str| members.iter().find(|m| m.0 == name).map(|m| m.1.clone());
        let clock = if let Some(Value::Int(clock)) = find("$clock") { clock } else { NO_TIME };
        let event = Event { op: op::RECORD, state: 0, time, clock, argument: NO_TIME };
        let room = vec![Value::Absent; size_of::<Event>() / size_of::<RawValue>()];
        let values = self.fields.iter().map(|name| find(name).unwrap_or(Value::Absent));
        let record =
            Record::at(leak(room.into_iter().chain(values)).as_mut_ptr().cast(), self.fields.len());
        // SAFETY: There is room for an event before the values.
        unsafe {
            (*record).event = event;
            &*record
        }
    }

    /// Makes the context of a key. Set its `watermark` and `clock` as the test needs.
    pub fn context<'a>(&self, key: &[(&str, Value)], out: &'a mut Output) -> Context<'a> {
        let names = leak(key.iter().map(|field| field.0.into()));
        let key = leak(key.iter().map(|field| field.1.clone()));
        Context { watermark: NO_TIME, clock: NO_TIME, names, key, out }
    }
}

fn leak<'a>(values: impl Iterator<Item = Value<'a>>) -> &'static mut [RawValue] {
    let kept = Box::leak(Box::default());
    Vec::from_iter(values.map(|value| value.into_raw(kept))).leak()
}

/// A call that a plugin made on its [`Output`] or [`Context`].
#[derive(Debug, PartialEq)]
pub enum Action<'a> {
    /// The value is absent, or the object that `emit_json` was given.
    Emit(Value<'a>),
    /// The record was passed.
    Pass,
    /// The value is absent if the member was removed.
    Set(&'a str, Value<'a>),
    /// A timer was set.
    SetTimer(Timer),
    /// A timer was deleted.
    DeleteTimer(Timer),
}

/// Lists what was done with an output, in order.
pub fn actions(out: &Output) -> Vec<Action<'_>> {
    out.entries.iter().map(action).collect()
}

fn action(entry: &Entry) -> Action<'_> {
    let (value, time) = (Value::of(&entry.value), entry.value.bits as i64);
    match entry.tag {
        Tag::Emit => Action::Emit(value),
        Tag::Pass => Action::Pass,
        Tag::SetEventTimer => Action::SetTimer(Timer::Event(time)),
        Tag::SetClockTimer => Action::SetTimer(Timer::Clock(time)),
        Tag::DeleteEventTimer => Action::DeleteTimer(Timer::Event(time)),
        Tag::DeleteClockTimer => Action::DeleteTimer(Timer::Clock(time)),
        _ => Action::Set(entry.name(), value),
    }
}
