//! `scorpio`: the restarts, and each stream's own file.

use super::Translation;
use super::section::Section;
use crate::Result;
use crate::settings::Document;
use serde_yaml::Value;
use std::path::PathBuf;

impl Translation {
    pub(super) fn output(&mut self, mut section: Section) -> Result<()> {
        let document = section.document;
        let mut restart = section.section(&["model_restart"])?;
        let mut control = restart.section(&["output_control"])?;
        if document.contains(&control.path)
            && let Some((frequency, place)) = self.frequency(&mut control)?
        {
            self.to.put("restart.frequency", frequency, &place);
        }
        self.default("restart.keep", "all");
        restart.ignore(&["filename_prefix", "iotype"], &mut self.ignored);
        control.finish().and_then(|()| restart.finish())?;

        self.to.put("output", Vec::<Value>::new(), &document.place(&section.path));
        let (files, path) = section.get::<Vec<PathBuf>>("output_yaml_files")?.unwrap_or_default();
        for file in files {
            self.stream(Section::root(&Document::read(&document.resolve(&path, &file))?))?;
        }
        section.finish()
    }

    /// With its place; `None` for never.
    fn frequency(&mut self, control: &mut Section) -> Result<Option<(String, String)>> {
        control.ignore(&["mpi_ranks_in_filename", "save_grid_data"], &mut self.ignored);
        let (units, _) = control.require::<String>("frequency_units")?;
        if ["none", "never"].contains(&&*units.to_lowercase()) {
            control.take(&["frequency"]);
            return Ok(None);
        }
        let (count, path) = control.require::<u64>("frequency")?;
        Ok(Some((format!("{count} {units}"), control.document.place(&path))))
    }

    fn stream(&mut self, mut section: Section) -> Result<()> {
        let (document, number) = (section.document, self.to.get::<Vec<Value>>("output")?.len());
        let own = |key: &str| format!("output.{number}.{key}");
        let mut control = section.section(&["output_control"])?;
        let Some((frequency, place)) = self.frequency(&mut control)? else { return Ok(()) };
        self.to.put(&own("frequency"), frequency, &place);
        self.pass(&mut control, "skip_t0_output", &own("skip_t0_output"));
        control.finish()?;

        let is_of_2024 = document.contains("Averaging Type");
        for key in [
            "filename_prefix",
            "averaging_type",
            "floating_point_precision",
            "file_max_storage_type",
            "fill_threshold",
        ] {
            self.pass(&mut section, key, &own(key));
        }
        self.default(
            &own("filename_prefix"),
            format!("{}.scream.h", self.to.get::<String>("case")?),
        );
        self.default(&own("fill_threshold"), if is_of_2024 { 0.5 } else { 0.01 });
        if let Some((1.., path)) = section.get::<i64>("max_snapshots_per_file")? {
            self.to.copy(&own("max_snapshots_per_file"), document, &path);
        }
        for key in ["horiz_remap_file", "vertical_remap_file"] {
            if let Some((file, path)) = section.get::<PathBuf>(key)? {
                let file = document.resolve(&path, &file).display().to_string();
                self.to.put(&own(key), file, &document.place(&path));
            }
        }
        self.fields(&mut section, &own("fields"))?;
        section.allow_only(&[("transpose", "false")])?;
        section.ignore(
            &["iotype", "flush_frequency", "restart", "checkpoint_control"],
            &mut self.ignored,
        );
        section.finish()
    }

    fn fields(&mut self, section: &mut Section, key: &str) -> Result<()> {
        let (document, mut grids) = (section.document, section.section(&["fields"])?);
        let physics =
            format!("physics_{}", self.to.get::<String>("grid.physics_grid")?.to_lowercase());
        let mut lists: Vec<_> = section.get::<Vec<String>>("field_names")?.into_iter().collect();
        for name in [&physics, "physics", "dynamics"] {
            let mut grid = grids.section(&[name])?;
            lists.extend(grid.get("field_names")?);
            grid.ignore(&["output_data_layout", "io_grid_name"], &mut self.ignored);
            grid.finish()?;
        }
        if let Some((_, path)) = grids.rest().first() {
            let message = format!(
                "ferrel lacks output on any grid but `dynamics` and the run's own, `{physics}`"
            );
            return Err(document.error(path, message));
        }
        self.to.put(key, Vec::<Value>::new(), &document.place(&grids.path));
        let names =
            lists.iter().flat_map(|(names, path)| (0..).zip(names).map(move |it| (path, it)));
        for (place, (path, (number, name))) in names.enumerate() {
            self.to.copy(&format!("{key}.{place}"), document, &format!("{path}.{number}"));
            if name.starts_with("micro_") {
                self.default("p3.extra_p3_diags", true);
            }
        }
        Ok(())
    }
}
