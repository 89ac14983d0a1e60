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
    /// The syntax is right, but it is nested too deeply or gives one key two values.
    #[error("{0}")]
    Refused(json5::Error),
}

pub fn parse(text: &str) -> Result<Value, NotJson> {
    let error = match json5::from_str(text) {
        Ok(BoundedValue(value)) => return Ok(value),
        Err(error) => error,
    };
    // A number that is cut after its sign or its `e` looks malformed, until it gets a digit.
    let stops_short = is_eof(&error)
        || json5::from_str::<BoundedValue>(&format!("{text}0")).is_err_and(|error| is_eof(&error));
    if stops_short {
        let last_line = text.lines().last().unwrap_or_default();
        return Err(NotJson::StopsShort {
            line: text.lines().count().max(1),
            column: last_line.chars().count() + 1,
        });
    }
    // Only the parser's own errors have a code.
    match error.code() {
        Some(_) => Err(NotJson::Syntax(error)),
        None => Err(NotJson::Refused(error)),
    }
}

fn is_eof(error: &json5::Error) -> bool {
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

struct BoundedValue(Value);

impl<'de> Deserialize<'de> for BoundedValue {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Depth(0).deserialize(from).map(Self)
    }
}

/// Reads a value that is inside this many others. The parser has no limit of its own, and would
/// overflow the stack.
#[derive(Clone, Copy)]
struct Depth(usize);

impl Depth {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.0 == DEEPEST {
            return Err(E::custom(format!(
                "it is nested over {DEEPEST} levels deep"
            )));
        }
        Ok(Self(self.0 + 1))
    }
}

impl<'de> DeserializeSeed<'de> for Depth {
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

impl<'de> Visitor<'de> for Depth {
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
        let inner = self.deeper()?;
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(inner)? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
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
