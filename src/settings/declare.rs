//! Declares each option once, with its help, default and range.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_yaml::Value;

/// One row of the manual's tables.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionHelp {
    pub key: &'static str,
    /// As YAML; empty where there is none.
    pub default: String,
    /// In words; empty where there is none.
    pub range: String,
    pub help: String,
    /// What values it takes, as JSON Schema.
    pub values: serde_json::Value,
}

/// A struct declared by [`options!`].
pub trait Options {
    fn describe() -> Vec<OptionHelp>;
}

/// Declares a struct whose fields read `/// help` and `key: Type = default, range;`.
///
/// The range may be left out. Missing and null keys take their defaults; unknown keys are refused.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $help:literal])* $key:ident: $type:ty = $default:expr $(, $range:expr)?;)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Serialize)]
        $visibility struct $name {$(
            $(#[doc = $help])*
            #[serde(skip_serializing_if = "crate::settings::expansion::is_none")]
            pub $key: $type,
        )*}

        const _: () = {
            use $crate::settings::{OptionHelp, Options, expansion};

            impl Default for $name {
                fn default() -> Self {
                    Self { $($key: $default),* }
                }
            }

            impl Options for $name {
                fn describe() -> Vec<OptionHelp> {
                    vec![$(OptionHelp {
                        key: stringify!($key),
                        default: expansion::as_yaml(&Self::default().$key),
                        range: String::new() $(+ &expansion::describe_range::<$type>($range))?,
                        help: concat!($($help),*).trim().into(),
                        values: {
                            let values = expansion::json_type::<$type>();
                            $(let values = expansion::add_range::<$type>(values, $range);)?
                            values
                        },
                    }),*]
                }
            }

            impl expansion::Fields for $name {
                const KEYS: &[&str] = &[$(stringify!($key)),*];

                fn read<'de, A: serde::de::MapAccess<'de>>(
                    &mut self,
                    key: &str,
                    mapping: &mut A,
                ) -> std::result::Result<(), A::Error> {
                    $(if key == stringify!($key) {
                        expansion::read_value(mapping, &mut self.$key, |_value| {
                            $(expansion::check_range(_value, $range)?;)?
                            Ok(())
                        })?;
                    })*
                    Ok(())
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(
                    deserializer: D,
                ) -> std::result::Result<Self, D::Error> {
                    expansion::deserialize(deserializer)
                }
            }
        };
    };
}
pub(crate) use options;

/// A struct that is filled in key by key.
pub trait Fields: Default {
    const KEYS: &[&str];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, mapping: &mut A) -> Result<(), A::Error>;
}

pub fn deserialize<'de, T: Fields, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_struct("options", T::KEYS, Filling(T::default()))
}

struct Filling<T>(T);

impl<'de, T: Fields> Visitor<'de> for Filling<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("`key: value` pairs")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut mapping: A) -> Result<T, A::Error> {
        while let Some(key) = mapping.next_key_seed(KnownKey(T::KEYS))? {
            self.0.read(&key, &mut mapping)?;
        }
        Ok(self.0)
    }
}

// Keys and values are checked inside seeds, where an error is given their own path.
struct KnownKey(&'static [&'static str]);
struct Checked<T, F>(F, PhantomData<T>);

impl<'de> DeserializeSeed<'de> for KnownKey {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let key = String::deserialize(deserializer)?;
        if self.0.contains(&&*key) { Ok(key) } else { Err(de::Error::unknown_field(&key, self.0)) }
    }
}

impl<'de, T: Deserialize<'de>, F: Fn(&T) -> Result<(), String>> DeserializeSeed<'de>
    for Checked<T, F>
{
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        let value = Option::<T>::deserialize(deserializer)?;
        value.iter().try_for_each(self.0).map_err(de::Error::custom)?;
        Ok(value)
    }
}

/// Stores the next value in `field`, unless it is null.
pub fn read_value<'de, T: Deserialize<'de>, A: MapAccess<'de>>(
    mapping: &mut A,
    field: &mut T,
    check: impl Fn(&T) -> Result<(), String>,
) -> Result<(), A::Error> {
    if let Some(value) = mapping.next_value_seed(Checked(check, PhantomData))? {
        *field = value;
    }
    Ok(())
}

/// A type that may be given a range.
pub trait Ranged {
    type Number: PartialOrd + Debug;

    fn number(&self) -> Option<&Self::Number>;
}

macro_rules! ranged {
    ($($type:ty),*) => {$(
        impl Ranged for $type {
            type Number = Self;

            fn number(&self) -> Option<&Self> {
                Some(self)
            }
        }
    )*};
}
ranged!(u32, u64, usize, i32, i64, f64);

impl<T: Ranged> Ranged for Option<T> {
    type Number = T::Number;

    fn number(&self) -> Option<&T::Number> {
        self.as_ref()?.number()
    }
}

pub fn check_range<T: Ranged>(value: &T, range: impl RangeBounds<T::Number>) -> Result<(), String> {
    match value.number() {
        Some(number) if !range.contains(number) => {
            Err(format!("{number:?} is out of range. It must be {}", describe_range::<T>(range)))
        }
        _ => Ok(()),
    }
}

pub fn describe_range<T: Ranged>(range: impl RangeBounds<T::Number>) -> String {
    use Bound::{Excluded, Included};
    match (range.start_bound(), range.end_bound()) {
        (Included(least), Included(most)) => format!("from {least:?} to {most:?}"),
        (Included(least), Excluded(end)) => format!("at least {least:?} and below {end:?}"),
        (Included(least), _) => format!("at least {least:?}"),
        (_, Included(most)) => format!("at most {most:?}"),
        (_, Excluded(end)) => format!("below {end:?}"),
        _ => String::new(),
    }
}

pub fn is_none(value: &impl Serialize) -> bool {
    serde_yaml::to_value(value).is_ok_and(|value| value.is_null())
}

/// On one line, to fit a table; JSON is YAML's one-line form.
pub fn as_yaml(value: &impl Serialize) -> String {
    match serde_yaml::to_value(value).unwrap_or_default() {
        Value::Null => String::new(),
        Value::Sequence(_) | Value::Mapping(_) => serde_json::to_string(value).unwrap_or_default(),
        scalar => serde_yaml::to_string(&scalar).unwrap_or_default().trim_end().into(),
    }
}
