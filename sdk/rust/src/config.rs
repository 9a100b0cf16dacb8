use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::abi::Tag;
use crate::{Field, Output, Result, Value};

/// A plugin's config in the pipeline file. One with a setting that is never read is refused.
pub struct Config {
    settings: BTreeMap<String, Value<'static>>,
    pub(crate) fields: Cell<usize>,
    pub(crate) declared: RefCell<Output>,
}

impl Config {
    pub(crate) fn new<'a>(given: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Self {
        let mut settings = BTreeMap::new();
        for (name, value) in given {
            settings.insert(name.to_owned(), value.into_owned());
        }
        Self { settings, fields: Cell::new(0), declared: RefCell::default() }
    }

    /// Asks the host for a FIELD of each record: a name, a path with dots, one such as
    /// `$subject`, or [`WHOLE_RECORD`](crate::WHOLE_RECORD).
    pub fn field(&self, name: impl Into<String>) -> Field {
        let name = name.into();
        self.declare(Tag::Field, &name, 0);
        Field { index: self.fields.replace(self.fields.get() + 1), name }
    }

    /// Reads a setting, which is required unless `T` is an `Option`, a `Vec` or a [`Value`].
    /// A name with dots reaches into lists and mappings, such as `limits.max` or `tags.0`.
    pub fn get<T: Setting>(&self, name: &str) -> Result<T> {
        self.declare(Tag::Setting, name.split('.').next().unwrap_or(name), 0);
        T::read(self, name)
    }

    fn find(&self, name: &str) -> &Value<'static> {
        self.settings.get(name).unwrap_or(&Value::Absent)
    }

    pub(crate) fn declare(&self, tag: Tag, name: &str, number: i64) {
        self.declared.borrow_mut().add(tag, name.to_owned(), number);
    }
}

/// A type that [`Config::get`] can read.
pub trait Setting: Sized {
    /// Reads the setting of that name.
    fn read(config: &Config, name: &str) -> Result<Self>;
}

macro_rules! scalar {
    ($type:ty, $what:literal, $pattern:pat => $converted:expr) => {
        impl Setting for $type {
            fn read(config: &Config, name: &str) -> Result<Self> {
                match config.find(name) {
                    Value::Absent | Value::Null => {
                        Err(format!("it needs the setting {name}, which is {}", $what).into())
                    }
                    $pattern => Ok($converted),
                    _ => Err(format!("{name} must be {}", $what).into()),
                }
            }
        }
    };
}

scalar!(String, "text", Value::Text(text) => text.to_string());
scalar!(i64, "an integer", Value::Int(int) => *int);
scalar!(bool, "true or false", Value::Bool(bool) => *bool);
scalar!(f64, "a number", number @ (Value::Int(_) | Value::Float(_) | Value::BigInt(_)) => {
    number.as_float().unwrap_or_default()
});

impl Setting for Value<'static> {
    fn read(config: &Config, name: &str) -> Result<Self> {
        Ok(config.find(name).clone())
    }
}

impl<T: Setting> Setting for Option<T> {
    fn read(config: &Config, name: &str) -> Result<Self> {
        if config.find(name).is_null() { Ok(None) } else { T::read(config, name).map(Some) }
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn read(config: &Config, name: &str) -> Result<Self> {
        if !matches!(config.find(name), Value::Absent | Value::Null | Value::Array(_)) {
            return Err(format!("{name} must be a list").into());
        }
        (0..)
            .map(|index| format!("{name}.{index}"))
            .take_while(|path| config.settings.contains_key(path))
            .map(|path| T::read(config, &path))
            .collect()
    }
}
