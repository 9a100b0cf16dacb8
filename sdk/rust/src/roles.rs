use std::borrow::Cow;
use std::ops::{Deref, DerefMut, Range};

use crate::abi::{RawValue, Tag};
use crate::{Output, Record, Result, State, StateFormat, Value};

/// Turns a line or a message into any number of objects.
pub trait Format: 'static {
    /// Gives the objects.
    fn decode(&self, input: &[u8], out: &mut Output) -> Result;
}

/// Gives each record its event time.
pub trait Time: 'static {
    /// Returns milliseconds from 1970.
    fn time(&self, record: &Record) -> Result<i64>;
}

/// Generates watermarks. Each says that no record at or before it is to come.
pub trait Watermark: 'static {
    /// What is kept for each partition.
    type State: State;
    /// Lets other plugins take the states over.
    const FORMAT: StateFormat<Self::State> = StateFormat::PRIVATE;

    /// Sees each record, and may answer with a watermark.
    fn observe(&self, _state: &mut Self::State, _record: &Record) -> Result<Option<i64>> {
        Ok(None)
    }

    /// Is called at the source's interval, and may answer with a watermark.
    fn poll(&self, _state: &mut Self::State, _clock: i64) -> Option<i64> {
        None
    }
}

/// An incremental window function.
pub trait Window: 'static {
    /// The accumulator.
    type State: State;
    /// Lets other plugins take the states over.
    const FORMAT: StateFormat<Self::State> = StateFormat::PRIVATE;

    /// Folds in a record.
    fn add(&self, state: &mut Self::State, record: &Record) -> Result;

    /// Folds in another accumulator, which has had records of later times. `state` may be new.
    fn merge(&self, state: &mut Self::State, other: &Self::State) -> Result;

    /// Sets the members of the result. A count window starts and ends at
    /// [`NO_TIME`](crate::NO_TIME).
    fn result(&self, state: &Self::State, window: Range<i64>, out: &mut Output) -> Result;
}

/// A window function that sees all of a window's records at once. The host keeps them.
pub trait WholeWindow: 'static {
    /// Sees each record as it comes. It can reject one alone, where `result` would lose the window.
    fn check(&self, _record: &Record) -> Result {
        Ok(())
    }

    /// Sets the members of the result. There is at least one record, in order of event time and
    /// then of reading.
    fn result(&self, records: &[&Record], window: Range<i64>, out: &mut Output) -> Result;
}

/// Turns a record into any number of objects.
pub trait Map: 'static {
    /// Gives the objects.
    fn map(&self, record: &Record, out: &mut Output) -> Result;
}

/// Has state and timers for each key.
pub trait Process: 'static {
    /// What is kept for each key. Make it as a new one is when the key needs none.
    type State: State;
    /// Lets other plugins take the states over.
    const FORMAT: StateFormat<Self::State> = StateFormat::PRIVATE;

    /// Sees each record, late ones too.
    fn record(&self, state: &mut Self::State, record: &Record, context: &mut Context) -> Result;

    /// Is called when a timer is due.
    fn timer(&self, _state: &mut Self::State, _timer: Timer, _context: &mut Context) -> Result {
        Ok(())
    }
}

/// Setting a timer twice sets it once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    /// Is due when the watermark reaches that time.
    Event(i64),
    /// Is due when the clock does.
    Clock(i64),
}

/// What a [`Process`] can see and do beside its state. It is also its [`Output`].
pub struct Context<'a> {
    /// That of the step, or [`NO_TIME`](crate::NO_TIME). A record at or before it is late.
    pub watermark: i64,
    /// That of the step, or [`NO_TIME`](crate::NO_TIME).
    pub clock: i64,
    pub(crate) names: &'a [RawValue],
    pub(crate) key: &'a [RawValue],
    pub(crate) out: &'a mut Output,
}

impl<'a> Context<'a> {
    /// Yields each FIELD of the step's key, with its value.
    pub fn key(&self) -> impl Iterator<Item = (Cow<'a, str>, Value<'a>)> + use<'a> {
        let names = self.names.iter().map(|name| String::from_utf8_lossy(name.bytes()));
        names.zip(self.key.iter().map(Value::of))
    }

    /// Sets one for the key.
    pub fn set_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Event(time) => self.add(Tag::SetEventTimer, "", time),
            Timer::Clock(time) => self.add(Tag::SetClockTimer, "", time),
        }
    }

    /// Deletes one, if it is set.
    pub fn delete_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Event(time) => self.add(Tag::DeleteEventTimer, "", time),
            Timer::Clock(time) => self.add(Tag::DeleteClockTimer, "", time),
        }
    }
}

impl Deref for Context<'_> {
    type Target = Output;

    fn deref(&self) -> &Output {
        self.out
    }
}

impl DerefMut for Context<'_> {
    fn deref_mut(&mut self) -> &mut Output {
        self.out
    }
}
