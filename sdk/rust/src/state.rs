use std::{ptr, slice};

use crate::Result;

/// What the host keeps for each window, partition or key.
///
/// A [`Plain`] type is used in place, at no cost, and starts as zeros. Any other starts as its
/// default, and is decoded and encoded once a batch. One that encodes to no bytes takes no room.
pub trait State: Default + 'static {
    /// Returns its bytes.
    fn encode(&self) -> Vec<u8>;

    /// Reads what [`encode`](Self::encode) gave.
    fn decode(bytes: &[u8]) -> Result<Self>;

    #[doc(hidden)]
    const PLACEMENT: Placement = Placement::Encoded;
}

/// Other crates cannot name this, so only a [`Plain`] type is ever used in place.
pub enum Placement {
    InPlace,
    Encoded,
}

/// A state made of numbers alone. Declare one with [`plain!`](crate::plain).
///
/// # Safety
///
/// Any bytes must be a valid value. It must have no padding, and an alignment of 8 at most.
pub unsafe trait Plain: Copy + Default + 'static {}

macro_rules! numbers {
    ($($type:ty),*) => { $(unsafe impl Plain for $type {})* };
}

numbers!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);
unsafe impl<T: Plain, const N: usize> Plain for [T; N] where Self: Default {}

/// Declares a [`Plain`] struct, whose bytes are those of the same struct in C.
/// It must have no padding:
///
/// ```compile_fail
/// wasmflow::plain! { struct Padded { highest: i64, seen: u8 } }
/// ```
#[macro_export]
macro_rules! plain {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type),* }

        unsafe impl $crate::Plain for $name where $($type: $crate::Plain),* {}

        const _: () = assert!(
            size_of::<$name>() == 0 $(+ size_of::<$type>())* && align_of::<$name>() <= 8,
            "a plain state must have no padding; widen or reorder its fields"
        );
    };
}

fn bytes_of<T: Plain>(things: &[T]) -> Vec<u8> {
    // SAFETY: A plain type has no padding.
    unsafe { slice::from_raw_parts(things.as_ptr().cast(), size_of_val(things)) }.to_vec()
}

impl<T: Plain> State for T {
    const PLACEMENT: Placement = Placement::InPlace;

    fn encode(&self) -> Vec<u8> {
        bytes_of(slice::from_ref(self))
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.len() != size_of::<T>() {
            return Err(format!("a state has {} bytes, not {}", bytes.len(), size_of::<T>()).into());
        }
        // SAFETY: Any bytes are a plain value.
        Ok(unsafe { ptr::read_unaligned(bytes.as_ptr().cast()) })
    }
}

impl<T: Plain> State for Vec<T> {
    fn encode(&self) -> Vec<u8> {
        bytes_of(self)
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err("a state ends in the middle of an element".into());
        }
        let mut things = vec![T::default(); bytes.len() / size_of::<T>()];
        // SAFETY: The sizes are the same, and any bytes are plain values.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), things.as_mut_ptr().cast(), bytes.len())
        };
        Ok(things)
    }
}

impl State for String {
    fn encode(&self) -> Vec<u8> {
        self.clone().into_bytes()
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        Ok(str::from_utf8(bytes)?.to_owned())
    }
}

/// Promises that every plugin which declares this name and version has the same bytes of state,
/// so that one can take over from another.
pub struct StateFormat<S: 'static> {
    pub(crate) name: &'static str,
    pub(crate) version: i64,
    pub(crate) migrations: &'static [Migration<S>],
}

impl<S> StateFormat<S> {
    /// Makes no promise, so only the very same module can take the states over.
    pub const PRIVATE: Self = Self::new("", 0);

    /// Names a format.
    pub const fn new(name: &'static str, version: i64) -> Self {
        Self { name, version, migrations: &[] }
    }

    /// Lists the other formats that the plugin can take over.
    pub const fn migrating(self, migrations: &'static [Migration<S>]) -> Self {
        Self { migrations, ..self }
    }
}

/// Converts states of another format.
pub struct Migration<S> {
    /// That format's name.
    pub name: &'static str,
    /// Its version.
    pub version: i64,
    /// Is given the old bytes, which the old type's [`State::decode`] can read.
    pub convert: fn(&[u8]) -> Result<S>,
}
