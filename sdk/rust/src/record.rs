use std::{error::Error, ptr};

use crate::abi::{Event, RawValue, kind};
use crate::{Result, Value};

/// The FIELD whose value is the record itself, as an object.
pub const WHOLE_RECORD: &str = "$text";

/// A FIELD that [`Config::field`](crate::Config::field) asked for.
pub struct Field {
    pub(crate) index: usize,
    pub(crate) name: String,
}

impl Field {
    #[cold]
    fn is_not(&self, what: &str) -> Box<dyn Error> {
        format!("the field {} is missing, or is not {what}", self.name).into()
    }
}

/// A record's times, and the fields that the plugin asked for.
#[repr(C)]
pub struct Record {
    pub(crate) event: Event,
    pub(crate) values: [RawValue],
}

impl Record {
    /// Points to an event and the `width` values after it.
    #[inline]
    pub(crate) fn at(address: *const u8, width: usize) -> *mut Self {
        ptr::slice_from_raw_parts_mut(address.cast_mut(), width) as *mut Self
    }

    /// The event time. It is [`NO_TIME`](crate::NO_TIME) in the time role.
    #[inline]
    pub fn time(&self) -> i64 {
        self.event.time
    }

    /// The arrival time, or [`NO_TIME`](crate::NO_TIME).
    #[inline]
    pub fn clock(&self) -> i64 {
        self.event.clock
    }

    /// Returns a field, whatever its kind.
    #[inline]
    pub fn get(&self, field: &Field) -> Value<'_> {
        Value::of(&self.values[field.index])
    }

    /// Returns a field that must be an integer.
    #[inline]
    pub fn int(&self, field: &Field) -> Result<i64> {
        match self.values[field.index] {
            RawValue { kind: kind::INT, bits, .. } => Ok(bits as i64),
            _ => Err(field.is_not("an integer")),
        }
    }

    /// Returns a field that must be a number.
    #[inline]
    pub fn float(&self, field: &Field) -> Result<f64> {
        self.get(field).as_float().ok_or_else(|| field.is_not("a number"))
    }

    /// Returns a field that must be text.
    pub fn text(&self, field: &Field) -> Result<&str> {
        match str::from_utf8(self.bytes(field)) {
            Ok(text) if self.values[field.index].kind == kind::TEXT => Ok(text),
            _ => Err(field.is_not("text")),
        }
    }

    /// Returns text, the digits of a big integer, or the JSON of an array or an object.
    /// Other kinds have no bytes.
    #[inline]
    pub fn bytes(&self, field: &Field) -> &[u8] {
        self.values[field.index].bytes()
    }
}
