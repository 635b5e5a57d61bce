//! Finds what a misspelt name was meant to be.

/// The share of letters that must be right.
const LEAST_SIMILARITY: f64 = 0.5;

/// The candidate most like `word`, ignoring case, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let similarity =
        |name: &str| strsim::normalized_damerau_levenshtein(&word, &name.to_lowercase());
    candidates
        .into_iter()
        .map(|name| (similarity(name), name))
        .filter(|&(similarity, _)| similarity >= LEAST_SIMILARITY)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}

/// A sentence that offers the nearest candidate, or else all of them.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    match nearest(word, candidates.iter().copied()) {
        Some(name) => format!("Did you mean `{name}`?"),
        None if candidates.is_empty() => "There are none to choose from".into(),
        None => format!("Choose from: {}", candidates.join(", ")),
    }
}
