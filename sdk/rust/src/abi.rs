//! The layouts of the ABI. Addresses are pointers, so in a native test they are merely wider.

use std::slice;

pub const VERSION: u32 = 1;
pub const ROLES: usize = 6;

#[derive(Clone, Copy)]
pub enum Role {
    Time,
    Watermark,
    Window,
    Map,
    Process,
    Format,
}

pub mod op {
    pub const SKIP: u32 = 0;
    pub const RECORD: u32 = 1;
    pub const POLL: u32 = 2;
    pub const MERGE: u32 = 4;
    pub const RESULT: u32 = 5;
    pub const EVENT_TIMER: u32 = 6;
    pub const CLOCK_TIMER: u32 = 7;
    pub const MIGRATE: u32 = 8;
}

pub mod kind {
    pub const ABSENT: u32 = 0;
    pub const NULL: u32 = 1;
    pub const BOOL: u32 = 2;
    pub const INT: u32 = 3;
    pub const FLOAT: u32 = 4;
    pub const BIG_INT: u32 = 5;
    pub const TEXT: u32 = 6;
    pub const ARRAY: u32 = 7;
    pub const OBJECT: u32 = 8;
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Tag {
    Emit = 1,
    Pass,
    Member,
    SetEventTimer,
    DeleteEventTimer,
    SetClockTimer,
    DeleteClockTimer,
    Setting = 16,
    Field,
    State,
    StateSize,
    MigratesFrom,
    WholeWindow,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span {
    pub address: *const u8,
    pub count: usize,
}

impl Span {
    pub fn of<T>(things: &[T]) -> Self {
        Self { address: things.as_ptr().cast(), count: things.len() }
    }

    /// The caller vouches for the type and the lifetime.
    pub unsafe fn things<'a, T>(self) -> &'a [T] {
        match self.count {
            0 => &[],
            count => unsafe { slice::from_raw_parts(self.address.cast(), count) },
        }
    }
}

#[doc(hidden)]
#[repr(C)]
pub struct Request {
    pub role: u32,
    pub stride: usize,
    pub items: Span,
    pub keys: Span,
    _unused: u32,
    pub at: usize,
    pub output: Span,
    pub error: Span,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Event {
    pub op: u32,
    pub state: u32,
    pub time: i64,
    pub clock: i64,
    pub argument: i64,
}

/// Whatever holds one of these keeps its text alive.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawValue {
    pub kind: u32,
    pub length: u32,
    pub bits: u64,
}

impl RawValue {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        if self.kind < kind::BIG_INT {
            return &[];
        }
        // SAFETY: A value of such a kind has the address of its text.
        unsafe { Span { address: self.bits as _, count: self.length as _ }.things() }
    }
}

#[repr(C)]
pub struct Entry {
    pub tag: Tag,
    pub event: usize,
    pub name: Span,
    pub value: RawValue,
}

impl Entry {
    pub fn name(&self) -> &str {
        // SAFETY: Whatever holds an entry keeps its name alive.
        str::from_utf8(unsafe { self.name.things() }).unwrap_or_default()
    }
}

#[cfg(target_arch = "wasm32")]
const _: () = assert!(size_of::<Request>() == 48 && size_of::<Entry>() == 32);
