//! Refuses a file whose shapes and indices are not those of RRTMGP's tables.

use super::tables::{ICE_ROUGHNESS, Kind, REGIONS};
use crate::files::{Reader, listed};
use crate::{Error, Result};

/// Stands for any length from 2.
const ANY: usize = usize::MAX;

fn refusal(file: &Reader, name: &str, fault: &str) -> Error {
    file.error(format!("`{name}` {fault}. Give one of RRTMGP's own files, unchanged"))
}

/// A variable's lengths, which must be these.
fn lengths(file: &Reader, name: &str, expected: &[usize]) -> Result<Vec<usize>> {
    let shape = file.shape(name)?;
    let fits =
        |(it, &length): (&(String, usize), _)| it.1 == length || (length == ANY && it.1 >= 2);
    if shape.len() != expected.len() || !shape.iter().zip(expected).all(fits) {
        return Err(refusal(
            file,
            name,
            &format!("has the shape ({}), which does not fit the other tables", listed(&shape)),
        ));
    }
    Ok(shape.into_iter().map(|it| it.1).collect())
}

fn require(file: &Reader, name: &str, fault: &str, holds: impl Fn(&[f64]) -> bool) -> Result<()> {
    if holds(&file.values(name)?) { Ok(()) } else { Err(refusal(file, name, fault)) }
}

fn is_even(nodes: &[f64]) -> bool {
    let step = nodes[1] - nodes[0];
    nodes.windows(2).all(|pair| ((pair[1] - pair[0]) / step - 1.0).abs() < 1e-3)
}

/// Returns the number of bands.
pub fn check_gases(file: &Reader, kind: Kind) -> Result<usize> {
    let (source, spectrum) = match kind {
        Kind::Longwave => ("totplnk", "longwave"),
        Kind::Shortwave => ("solar_source_quiet", "shortwave"),
    };
    if !file.has(source) {
        return Err(
            file.error(format!("has no `{source}`. Give RRTMGP's gas tables for the {spectrum}"))
        );
    }
    let major = lengths(file, "kmajor", &[ANY; 4])?;
    let (temperatures, mixtures, points) = (major[0], major[2], major[3]);
    lengths(file, "temp_ref", &[temperatures])?;
    lengths(file, "press_ref", &[(major[1] - 1).max(2)])?;
    require(file, "temp_ref", "does not rise evenly", |it| is_even(it) && it[0] < it[1])?;
    let logarithms = |nodes: &[f64]| nodes.iter().map(|&it| libm::log(it)).collect::<Vec<_>>();
    require(file, "press_ref", "is not evenly spaced", |it| {
        is_even(&logarithms(it)) && major[1] > 2
    })?;
    require(file, "press_ref_trop", "is not one number", |it| it.len() == 1)?;

    let (bands, gases) =
        (lengths(file, "bnd_limits_gpt", &[ANY, 2])?[0], file.words("gas_names")?.len());
    let limits = file.values("bnd_limits_gpt")?;
    let follows = |last: f64, it: &[f64]| {
        (it[0] == last + 1.0 && it[1] >= it[0] && it[1].fract() == 0.0).then_some(it[1])
    };
    if limits.chunks(2).try_fold(0.0, follows) != Some(points as f64) {
        return Err(refusal(file, "bnd_limits_gpt", "does not divide the spectral points"));
    }
    lengths(file, "bnd_limits_wavenumber", &[bands, 2])?;
    lengths(file, "vmr_ref", &[temperatures, gases + 1, 2])?;
    lengths(file, "key_species", &[bands, 2, 2])?;
    require(file, "key_species", "names no gas", |it| {
        gases >= 2 && it.iter().all(|n| (0.0..=gases as f64).contains(n))
    })?;
    if kind == Kind::Longwave {
        lengths(file, source, &[bands, ANY])?;
        lengths(file, "plank_fraction", &major)?;
    } else {
        lengths(file, source, &[points])?;
    }
    if file.words("gas_minor")?.len() != file.words("identifier_minor")?.len() {
        return Err(refusal(file, "gas_minor", "does not match `identifier_minor`"));
    }

    for region in REGIONS {
        let own = |name: &str| format!("{name}_{region}");
        if kind == Kind::Shortwave {
            lengths(file, &own("rayl"), &[temperatures, mixtures, points])?;
        }
        let count = file.words(&own("minor_gases"))?.len();
        if file.words(&own("scaling_gas"))?.len() != count {
            return Err(refusal(file, &own("scaling_gas"), "does not match the minor gases"));
        }
        for name in ["kminor_start", "minor_scales_with_density", "scale_by_complement"] {
            lengths(file, &own(name), &[count])?;
        }
        lengths(file, &own("minor_limits_gpt"), &[count, 2])?;
        let width = lengths(file, &own("kminor"), &[temperatures, mixtures, ANY])?[2] as f64;
        let spans = file.values(&own("minor_limits_gpt"))?;
        require(
            file,
            &own("kminor_start"),
            "does not give each minor gas one whole band",
            |starts| {
                let fits = |(span, &start): (&[f64], &f64)| {
                    limits.chunks(2).any(|band| band == span)
                        && start >= 1.0
                        && start + span[1] - span[0] <= width
                };
                spans.chunks(2).zip(starts).all(fits)
            },
        )?;
    }
    Ok(bands)
}

/// Of one phase's cloud tables. Returns the number of sizes.
pub fn cloud_shape(file: &Reader, names: &[String; 3], bands: usize) -> Result<usize> {
    const _: () = assert!(ICE_ROUGHNESS <= 2);
    let expected = &[ANY, bands, ANY][usize::from(!names[0].ends_with("ice"))..];
    let shape = lengths(file, &names[0], expected)?;
    names.iter().try_for_each(|name| lengths(file, name, &shape).map(drop))?;
    Ok(shape[shape.len() - 1])
}
