//! Tells in which keys two configurations differ.

use std::collections::{BTreeMap, BTreeSet};

use serde_yaml::Value;

use super::{DEFAULT_PREFIX, DERIVED};

/// Stands for the value of a key that one side lacks.
pub const NOT_SET: &str = "not set";

/// Each differing key as `--set` would name it, then its value in `a` and in `b`.
pub fn config_differences(a: &Value, b: &Value) -> Vec<(String, String, String)> {
    let sides = [a, b].map(|config| {
        let mut settings = BTreeMap::new();
        flatten("", config, &mut settings);
        // It only repeats values that stand elsewhere.
        settings.retain(|key: &String, _| key.split('.').next() != Some(DERIVED));
        settings
    });
    let keys: BTreeSet<_> = sides.iter().flat_map(BTreeMap::keys).collect();
    let differing = keys.into_iter().filter(|&key| sides[0].get(key) != sides[1].get(key));
    let shown = |side: usize, key: &str| sides[side].get(key).cloned().unwrap_or(NOT_SET.into());
    differing.map(|key| (key.clone(), shown(0, key), shown(1, key))).collect()
}

/// Enters every value under its dotted path.
fn flatten(path: &str, value: &Value, settings: &mut BTreeMap<String, String>) {
    let below = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    match value {
        Value::Null => {}
        Value::Mapping(entries) => {
            entries.iter().for_each(|(key, value)| flatten(&below(&scalar(key)), value, settings));
        }
        Value::Sequence(items) => {
            let mut names = Vec::new();
            for (number, item) in items.iter().enumerate() {
                if !item.is_mapping() {
                    names.push(scalar(item));
                    continue;
                }
                let group = item.get("group").map(name);
                let stream = item.get("filename_prefix").map(name);
                let stream = stream.or_else(|| (path == "output").then(|| DEFAULT_PREFIX.into()));
                let label = group.clone().or(stream).unwrap_or_else(|| number.to_string());
                // A group goes by its name alone, at any depth.
                flatten(&group.unwrap_or_else(|| below(&label)), item, settings);
                names.push(label);
            }
            // The list itself is entered too, since the order of its entries matters.
            settings.insert(path.into(), format!("[{}]", names.join(", ")));
        }
        _ => drop(settings.insert(path.into(), scalar(value))),
    }
}

/// Without the quotes that YAML puts around a name such as `007`.
fn name(value: &Value) -> String {
    value.as_str().map_or_else(|| scalar(value), String::from)
}

fn scalar(value: &Value) -> String {
    serde_yaml::to_string(value).unwrap_or_default().trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_and_streams_are_named_as_set_names_them() {
        let config = "
            processes: [a, {group: outer, processes: [{group: mac_mic, number_of_subcycles: 6}]}]
            output: [{filename_prefix: state, frequency: 6}, {frequency: 6}]
            tracers: [{name: x, pattern: 6}]";
        let differences = |changed: String| {
            let [a, b] = [config, &changed].map(|text| serde_yaml::from_str(text).unwrap());
            let lines = config_differences(&a, &b).into_iter();
            lines.map(|(key, a, b)| format!("{key}: {a}, {b}")).collect::<Vec<_>>()
        };
        let expected = [
            "mac_mic.number_of_subcycles: 6, 7",
            "output.history.frequency: 6, 7",
            "output.state.frequency: 6, 7",
            "tracers.0.pattern: 6, 7",
        ];
        assert_eq!(differences(config.replace('6', "7")), expected);
        assert_eq!(differences(config.replace("[a, ", "[")), ["processes: [a, outer], [outer]"]);
        assert_eq!(differences(config.replace("name: x, ", "")), ["tracers.0.name: x, not set"]);
    }
}
