use std::borrow::Cow;

use crate::abi::{RawValue, kind};

/// A field of a record, a setting, or a member of an object.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// There is no such field. Setting a member to this removes it.
    Absent,
    /// JSON's null.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// Any other number. NaN and the infinities are written as null.
    Float(f64),
    /// The digits of an integer beyond `i64`.
    BigInt(Cow<'a, str>),
    /// Text, with no quotes or escapes.
    Text(Cow<'a, str>),
    /// An array, as JSON.
    Array(Cow<'a, str>),
    /// An object, as JSON.
    Object(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// Tells whether it is null or absent.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Absent | Self::Null)
    }

    /// Turns an absent value into null, so that a member which is set to it appears.
    pub fn or_null(self) -> Self {
        if self.is_null() { Self::Null } else { self }
    }

    /// Returns any kind of number, rounded if it must be.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(*int as f64),
            Self::Float(float) => Some(*float),
            Self::BigInt(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// Copies the text, so that the value can be kept.
    pub fn into_owned(self) -> Value<'static> {
        let (raw, text) = self.split();
        Value::join(&raw, || text.unwrap_or_default().into_owned().into())
    }

    #[inline]
    pub(crate) fn of(raw: &'a RawValue) -> Self {
        Self::join(raw, || String::from_utf8_lossy(raw.bytes()))
    }

    #[inline]
    fn join(raw: &RawValue, text: impl FnOnce() -> Cow<'a, str>) -> Self {
        match raw.kind {
            kind::ABSENT => Self::Absent,
            kind::NULL => Self::Null,
            kind::BOOL => Self::Bool(raw.bits != 0),
            kind::INT => Self::Int(raw.bits as i64),
            kind::FLOAT => Self::Float(f64::from_bits(raw.bits)),
            kind::BIG_INT => Self::BigInt(text()),
            kind::ARRAY => Self::Array(text()),
            kind::OBJECT => Self::Object(text()),
            _ => Self::Text(text()),
        }
    }

    /// The raw value does not yet point to the text.
    #[inline(always)]
    fn split(self) -> (RawValue, Option<Cow<'a, str>>) {
        let (kind, bits, text) = match self {
            Self::Absent => (kind::ABSENT, 0, None),
            Self::Null => (kind::NULL, 0, None),
            Self::Bool(bool) => (kind::BOOL, bool.into(), None),
            Self::Int(int) => (kind::INT, int as u64, None),
            Self::Float(float) => (kind::FLOAT, float.to_bits(), None),
            Self::BigInt(text) => (kind::BIG_INT, 0, Some(text)),
            Self::Text(text) => (kind::TEXT, 0, Some(text)),
            Self::Array(text) => (kind::ARRAY, 0, Some(text)),
            Self::Object(text) => (kind::OBJECT, 0, Some(text)),
        };
        (RawValue { kind, length: 0, bits }, text)
    }

    /// The raw value points to a string that is added to `kept`.
    #[inline(always)]
    pub(crate) fn into_raw(self, kept: &mut Vec<String>) -> RawValue {
        let (mut raw, text) = self.split();
        if let Some(text) = text {
            let text = text.into_owned();
            (raw.length, raw.bits) = (text.len() as u32, text.as_ptr() as u64);
            kept.push(text);
        }
        raw
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl<'a> From<$from> for Value<'a> {
            #[inline]
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

convert!(bool => Bool, i32 => Int, u32 => Int, i64 => Int, f32 => Float, f64 => Float);
convert!(&'a str => Text, &'a String => Text, String => Text, Cow<'a, str> => Text);

impl From<u64> for Value<'_> {
    #[inline]
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| Self::BigInt(value.to_string().into()), Self::Int)
    }
}

impl From<usize> for Value<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}
