//! JSON as people and small models write it, bounded in depth so that whatever holds it can be read
//! again.

use std::fmt;

use json5::ErrorCode::{
    EofParsingArray, EofParsingBool, EofParsingComment, EofParsingEscapeSequence,
    EofParsingIdentifier, EofParsingNull, EofParsingNumber, EofParsingObject, EofParsingString,
    EofParsingValue,
};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const DEEPEST: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum NotJson {
    #[error("its JSON stops short at line {line} column {column}")]
    StopsShort { line: usize, column: usize },
    #[error("it is not valid JSON: {0}")]
    Syntax(json5::Error),
    #[error("{0}")]
    Refused(json5::Error),
}

pub fn parse(text: &str) -> Result<Value, NotJson> {
    let error = match json5::from_str(text) {
        Ok(Document(value)) => return Ok(value),
        Err(error) => error,
    };
    // A number that is cut after its sign or its `e` looks malformed, until it gets a digit.
    if ran_out(&error)
        || json5::from_str::<Document>(&format!("{text}0")).is_err_and(|error| ran_out(&error))
    {
        let line = text.lines().count().max(1);
        let last = text.lines().last().unwrap_or_default();
        return Err(NotJson::StopsShort {
            line,
            column: last.chars().count() + 1,
        });
    }
    Err(if error.code().is_some() {
        NotJson::Syntax(error)
    } else {
        NotJson::Refused(error)
    })
}

fn ran_out(error: &json5::Error) -> bool {
    matches!(
        error.code(),
        Some(
            EofParsingArray
                | EofParsingBool
                | EofParsingComment
                | EofParsingEscapeSequence
                | EofParsingIdentifier
                | EofParsingNull
                | EofParsingNumber
                | EofParsingObject
                | EofParsingString
                | EofParsingValue
        )
    )
}

struct Document(Value);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Nested(0).deserialize(from).map(Self)
    }
}

/// A value inside this many others. The parser has no limit of its own, and would overflow the
/// stack.
#[derive(Clone, Copy)]
struct Nested(usize);

impl Nested {
    fn inner<E: Error>(self) -> Result<Self, E> {
        if self.0 == DEEPEST {
            Err(E::custom(format!(
                "it is nested over {DEEPEST} levels deep"
            )))
        } else {
            Ok(Self(self.0 + 1))
        }
    }
}

impl<'de> DeserializeSeed<'de> for Nested {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($value:ident: $type:ty) => $json:expr),+) => {
        $(fn $visit<E>(self, $value: $type) -> Result<Value, E> { Ok($json.into()) })+
    };
}

impl<'de> Visitor<'de> for Nested {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars! {
        visit_bool(flag: bool) => flag,
        visit_i64(number: i64) => number,
        visit_u64(number: u64) => number,
        visit_f64(number: f64) => number,
        visit_i128(number: i128) => number.to_string(),
        visit_u128(number: u128) => number.to_string(),
        visit_str(text: &str) => text
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        std::iter::from_fn(|| items.next_element_seed(inner).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        let mut object = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            let value = fields.next_value_seed(inner)?;
            // Keeping either of two values would lose the other without a word.
            if object.get(&key).is_some_and(|earlier| *earlier != value) {
                return Err(A::Error::custom(format!(
                    "the key {:?} has two values; keep one",
                    crate::text::gist(&key, 40)
                )));
            }
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
