use std::borrow::Cow;

use crate::Value;
use crate::abi::{Entry, Span, Tag};

/// Receives the objects that a function gives. The host writes their JSON.
#[derive(Default)]
pub struct Output {
    pub(crate) event: usize,
    pub(crate) entries: Vec<Entry>,
    /// The names and text that the entries point to.
    kept: Vec<String>,
}

impl Output {
    /// Starts an empty object.
    pub fn emit(&mut self) {
        self.add(Tag::Emit, "", Value::Absent);
    }

    /// Starts an object with the members of one that is already JSON.
    pub fn emit_json<'a>(&mut self, object: impl Into<Cow<'a, str>>) {
        self.add(Tag::Emit, "", Value::Object(object.into()));
    }

    /// Starts an object that is a copy of the record.
    pub fn pass(&mut self) {
        self.add(Tag::Pass, "", Value::Absent);
    }

    /// Sets a member of the object that was started last, or else of a new empty one.
    #[inline(always)]
    pub fn set<'a>(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value<'a>>) {
        self.add(Tag::Member, name, value);
    }

    /// Leaves a member out.
    pub fn remove(&mut self, name: impl Into<Cow<'static, str>>) {
        self.set(name, Value::Absent);
    }

    #[inline(always)]
    pub(crate) fn add<'a>(
        &mut self,
        tag: Tag,
        name: impl Into<Cow<'static, str>>,
        value: impl Into<Value<'a>>,
    ) {
        let text = name.into();
        let name = Span::of(text.as_bytes());
        if let Cow::Owned(text) = text {
            self.kept.push(text);
        }
        let value = value.into().into_raw(&mut self.kept);
        self.entries.push(Entry { tag, event: self.event, name, value });
    }

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.kept.clear();
    }
}
