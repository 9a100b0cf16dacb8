use crate::abi::{Span, Tag};
use crate::state::Placement;
use crate::{Config, Record, Result, State, StateFormat};

/// The count of a slot whose address is an index into the open states.
const OPEN: usize = usize::MAX;

/// Turns the addresses in events into states. It must be given no others.
pub struct Store<S: State> {
    format: StateFormat<S>,
    /// The states that were decoded during this call, with their slots.
    open: Vec<(*mut Span, S)>,
    /// The host reads these after the call.
    encoded: Vec<Vec<u8>>,
}

impl<S: State> Store<S> {
    const IN_PLACE: bool = matches!(S::PLACEMENT, Placement::InPlace);

    pub fn declare(config: &Config, format: StateFormat<S>) -> Self {
        config.declare(Tag::State, format.name, format.version);
        for migration in format.migrations {
            config.declare(Tag::MigratesFrom, migration.name, migration.version);
        }
        if Self::IN_PLACE {
            config.declare(Tag::StateSize, "", size_of::<S>().max(1) as i64);
        }
        Self { format, open: Vec::new(), encoded: Vec::new() }
    }

    #[inline(always)]
    pub fn at(&mut self, address: u32) -> Result<&mut S> {
        if Self::IN_PLACE {
            // SAFETY: The host lends that many aligned bytes, and any are a plain value.
            return Ok(unsafe { &mut *(address as usize as *mut S) });
        }
        let index = self.open(address)?;
        Ok(&mut self.open[index].1)
    }

    #[inline(always)]
    pub fn merge(&mut self, into: u32, other: u32, f: impl Fn(&mut S, &S) -> Result) -> Result {
        if Self::IN_PLACE {
            // SAFETY: As above, and the host merges no state into itself.
            return f(self.at(into)?, unsafe { &*(other as usize as *const S) });
        }
        let both = [self.open(into)?, self.open(other)?];
        let [into, other] = self.open.get_disjoint_mut(both)?;
        f(&mut into.1, &other.1)
    }

    #[cold]
    pub fn migrate(&mut self, record: &Record) -> Result {
        let convert = self.format.migrations[record.event.argument as usize].convert;
        *self.at(record.event.state)? = convert(record.values[0].bytes())?;
        Ok(())
    }

    fn open(&mut self, address: u32) -> Result<usize> {
        let slot = address as usize as *mut Span;
        // SAFETY: The host lends a span of bytes for the whole call.
        unsafe {
            if (*slot).count != OPEN {
                let bytes = (*slot).things();
                let state = if bytes.is_empty() { S::default() } else { S::decode(bytes)? };
                *slot = Span { address: self.open.len() as _, count: OPEN };
                self.open.push((slot, state));
            }
            Ok((*slot).address as usize)
        }
    }

    /// Ends a call, and hands back the states that it opened unless it failed.
    pub fn close(&mut self, outcome: Result) -> Result {
        self.encoded.clear();
        let open = self.open.drain(..);
        outcome?;
        for (slot, state) in open {
            let bytes = state.encode();
            // SAFETY: The call in which the slot was opened has not yet returned.
            unsafe { *slot = Span::of(&bytes) };
            self.encoded.push(bytes);
        }
        Ok(())
    }
}
