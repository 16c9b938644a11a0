//! TOML values with their place in the file, so that every error has its line and column.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::case::Problem;
use crate::case::files::Text;
use crate::case::problem::suggestion;
use crate::plan::{Number, Place};

#[derive(Clone, Debug)]
pub struct Node {
    pub file: Rc<Text>,
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// An expression's `none`.
    None,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Node>),
    /// Keys are strings.
    Table(Vec<(Node, Node)>),
}

impl Node {
    pub fn parse(file: Text) -> Result<Self, Problem> {
        let file = Rc::new(file);
        let table = DeTable::parse(&file.text)
            .map_err(|error| Problem::new(file.place(error.span().unwrap_or(0..0)), error.message()))?;
        Self::convert(&file, &Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    fn convert(file: &Rc<Text>, parsed: &Spanned<DeValue<'_>>) -> Result<Self, Problem> {
        let at = |span, value| Self { file: file.clone(), span, value };
        let refuse = |message| at(parsed.span(), Value::None).error(message);
        let value = match parsed.get_ref() {
            DeValue::Boolean(boolean) => Value::Bool(*boolean),
            DeValue::String(string) => Value::String(string.to_string()),
            DeValue::Integer(int) => Value::Number(Number::Int(
                i128::from_str_radix(int.as_str(), int.radix()).map_err(|_| refuse("this number is too large"))?,
            )),
            DeValue::Float(float) => {
                let parsed = float
                    .as_str()
                    .parse()
                    .ok()
                    .filter(|value: &f64| !value.is_infinite() || float.as_str().ends_with("inf"));
                Value::Number(Number::Float(parsed.ok_or_else(|| refuse("this number is too large"))?))
            }
            DeValue::Datetime(_) => return Err(refuse("a case cannot contain a date")),
            DeValue::Array(items) => {
                Value::List(items.iter().map(|item| Self::convert(file, item)).collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => {
                let entries = table.iter().map(|(key, value)| {
                    Ok((at(key.span(), Value::String(key.get_ref().to_string())), Self::convert(file, value)?))
                });
                Value::Table(entries.collect::<Result<_, Problem>>()?)
            }
        };
        Ok(at(parsed.span(), value))
    }

    /// Another value at the same place.
    pub fn with(&self, value: Value) -> Self {
        Self { file: self.file.clone(), span: self.span.clone(), value }
    }

    pub fn place(&self) -> Place {
        self.file.place(self.span.clone())
    }

    /// Of the bytes `span` of a string. One with escapes or templates is not written in the file as it
    /// reads, so the place is that of the whole.
    pub fn place_in_string(&self, span: Range<usize>) -> Place {
        match self.as_str().and_then(|text| self.file.text[self.span.clone()].rfind(text)) {
            Some(start) => self.file.place(self.span.start + start + span.start..self.span.start + start + span.end),
            None => self.place(),
        }
    }

    /// Whether it is a string that the file has just as it is, with no escapes.
    pub fn is_verbatim(&self) -> bool {
        self.as_str().is_some_and(|text| self.file.text[self.span.clone()].contains(text))
    }

    pub fn error(&self, message: impl Into<String>) -> Problem {
        Problem::new(self.place(), message)
    }

    pub fn unexpected(&self, wanted: impl std::fmt::Display) -> Problem {
        let found = match &self.value {
            Value::None => "none".into(),
            Value::Bool(boolean) => boolean.to_string(),
            Value::Number(number) => number.to_string(),
            Value::String(_) => "a string".into(),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Table(_) => "a table".into(),
        };
        self.error(format!("expected {wanted}, found {found}"))
    }

    pub fn unknown<'a>(&self, what: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
        self.error(format!("unknown {what} `{given}`{}", suggestion(given, known)))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(string) => Some(string),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        match &self.value {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    pub fn is_empty_table(&self) -> bool {
        matches!(&self.value, Value::Table(entries) if entries.is_empty())
    }

    pub fn string(&self) -> Result<&str, Problem> {
        self.as_str().ok_or_else(|| self.unexpected("a string"))
    }

    pub fn list(&self) -> Result<&[Self], Problem> {
        self.as_list().ok_or_else(|| self.unexpected("a list"))
    }

    pub fn boolean(&self) -> Result<bool, Problem> {
        match self.value {
            Value::Bool(boolean) => Ok(boolean),
            _ => Err(self.unexpected("true or false")),
        }
    }

    pub fn number(&self) -> Result<Number, Problem> {
        match self.value {
            Value::Number(number) => Ok(number),
            _ => Err(self.unexpected("a number")),
        }
    }

    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Result<T, Problem>
    where
        T: TryFrom<i128> + PartialOrd + std::fmt::Display,
    {
        let int = self.number().ok().and_then(Number::as_int).and_then(|int| T::try_from(int).ok());
        int.filter(|int| range.contains(int)).ok_or_else(|| {
            self.unexpected(format!("a whole number from {} to the limit of {}", range.start(), range.end()))
        })
    }

    /// The option that this string names.
    pub fn choice<T: Copy>(&self, what: &str, options: &[(&str, T)]) -> Result<T, Problem> {
        let given = self.string()?;
        let found = options.iter().find(|(name, _)| *name == given);
        found.map(|&(_, option)| option).ok_or_else(|| self.unknown(what, given, options.iter().map(|(name, _)| *name)))
    }

    /// Each key's text, the key, and its value.
    pub fn entries(&self) -> Result<impl Iterator<Item = (&str, &Self, &Self)>, Problem> {
        match &self.value {
            Value::Table(entries) => {
                Ok(entries.iter().map(|(key, value)| (key.as_str().unwrap_or_default(), key, value)))
            }
            _ => Err(self.unexpected("a table")),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().ok()?.find(|(name, ..)| *name == key).map(|(.., value)| value)
    }

    /// Refuses anything but a table of these keys.
    pub fn allow_keys(&self, keys: &[&str]) -> Result<(), Problem> {
        match self.entries()?.find(|(name, ..)| !keys.contains(name)) {
            Some((name, key, _)) => Err(key.unknown("key", name, keys.iter().copied())),
            None => Ok(()),
        }
    }

    /// How many lists deep the first value lies.
    pub fn depth(&self) -> usize {
        self.as_list().map_or(0, |items| 1 + items.first().map_or(0, Self::depth))
    }
}
