//! Gives `ferrel --version` the commit and the features.

use std::path::Path;
use std::process::Command;

fn commit() -> Option<String> {
    // `cargo package` leaves this file, and a folder around the package may be another repository.
    if let Ok(record) = std::fs::read_to_string(".cargo_vcs_info.json") {
        return Some(record.split("\"sha1\"").nth(1)?.split('"').nth(1)?.get(..10)?.into());
    }
    let describe = ["describe", "--always", "--abbrev=10", "--exclude=*", "--dirty= with changes"];
    let output = Path::new(".git").exists().then(|| Command::new("git").args(describe).output())?;
    Some(String::from_utf8(output.ok()?.stdout).ok()?.trim().to_string())
        .filter(|it| !it.is_empty())
}

fn main() {
    // Not `.git`, or each commit would compile the crate again.
    for path in ["src", "config", "data", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={path}");
    }
    let listed = |name| std::env::var(name).unwrap_or_default();
    let (own, processor) = (listed("CARGO_CFG_FEATURE"), listed("CARGO_CFG_TARGET_FEATURE"));
    let wide = processor.split(',').filter(|it| ["avx2", "fma"].contains(it));
    let features: Vec<_> = own.split(',').filter(|it| !it.is_empty()).chain(wide).collect();
    println!(
        "cargo::rustc-env=FERREL_VERSION={} (commit {}; features: {})",
        env!("CARGO_PKG_VERSION"),
        commit().unwrap_or("unknown".into()),
        if features.is_empty() { "none".into() } else { features.join(", ") },
    );
}
