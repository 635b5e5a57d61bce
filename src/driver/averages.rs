//! Gathers the sums, minima and maxima of history streams on the device, and carries them across
//! restarts. They are no part of the model's state.

use super::initial::load_stored;
use super::output::{self, Recurrence};
use super::restart::Restart;
use super::{Model, Settings, fields};
use crate::compute::{Backend, Device, Extent, Field, Fill, Kernel, Plan, Program, Tiling};
use crate::grid::{Layout, Patch, Space};
use crate::io::{Averaging, StreamOptions, Variable};
use crate::process::Registry;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// A window that was under way when a restart was written.
#[derive(Serialize, Deserialize)]
pub struct StoredWindow {
    /// The stream's place in `output`, which names its variables in the file.
    stream: usize,
    filename_prefix: String,
    averaging_type: Averaging,
    /// It holds one sample of every step after this one.
    first_step: u64,
}

/// What one stream has gathered since its last snapshot.
struct Window {
    stream: usize,
    options: StreamOptions,
    gathered: Vec<(Variable, Field)>,
    clear: Program,
    /// It holds one sample of every step after this one.
    first_step: u64,
    /// The stream of the restart whose window this one began with.
    continues: Option<usize>,
}

pub struct Averages {
    windows: Vec<Window>,
    /// Adds the physics' fields to every window.
    sample: Program,
}

/// No field's own name has a dot.
fn stored_name(stream: usize, field: &str) -> String {
    format!("output.{stream}.{field}")
}

/// A branch takes no window from its parent.
fn resumed(settings: &Settings) -> Option<&Restart> {
    settings.origin.as_ref().filter(|_| settings.is_resumed)
}

/// The step that the run starts from, and the step at which the stream's window around it begins.
fn starts(settings: &Settings, options: &StreamOptions) -> (u64, u64) {
    let now = resumed(settings).map_or(0, |restart| restart.record.steps_done);
    (now, Recurrence::after(settings, options.frequency, now).last(settings))
}

/// The restart's window that a stream can go on with: it has every field, and no earlier sample.
fn stored_window<'a>(settings: &'a Settings, options: &StreamOptions) -> Option<&'a StoredWindow> {
    let Restart { file, record } = resumed(settings)?;
    record.windows.iter().find(|stored| {
        stored.filename_prefix == options.filename_prefix
            && stored.averaging_type == options.averaging_type
            && stored.first_step >= starts(settings, options).1
            && options.fields.iter().all(|name| file.has(&stored_name(stored.stream, name)))
    })
}

impl Averages {
    /// Also refuses any stream's unknown field.
    pub fn new(
        plan: &mut Plan,
        settings: &Settings,
        registry: &Registry,
        layout: &Layout,
    ) -> Result<Self> {
        let tiling = layout.tiling(Space::Columns);
        let (mut windows, mut kernels) = (Vec::new(), Vec::new());
        let streams = settings.output.iter().zip(output::variables(settings, registry)?);
        for (stream, (options, variables)) in streams.enumerate() {
            let averaging = options.averaging_type;
            let value = match averaging {
                Averaging::Instant => continue,
                Averaging::Average => 0.0,
                Averaging::Min => f64::INFINITY,
                Averaging::Max => f64::NEG_INFINITY,
            };
            let mut gathered = Vec::new();
            for variable in variables {
                let (entry, member) =
                    fields::find(registry, Space::Columns, &variable.name).map_err(Error::input)?;
                let from = member.map_or(entry.shown, |member| entry.shown.member(member));
                let field = plan.field("window", tiling, from.levels(), from.members());
                plan.launch(Fill { tiling, field, value })?;
                kernels.push(Sample { tiling, averaging, from, to: field });
                gathered.push((variable, field));
            }
            let stored = stored_window(settings, options);
            windows.push(Window {
                stream,
                options: options.clone(),
                gathered,
                clear: plan.finish_program("output"),
                first_step: stored.map_or(starts(settings, options).0, |it| it.first_step),
                continues: stored.map(|it| it.stream),
            });
        }
        kernels.into_iter().try_for_each(|kernel| plan.launch(kernel))?;
        Ok(Self { windows, sample: plan.finish_program("output") })
    }

    /// Empties each window, or fills it from the restart.
    pub fn upload(
        &self,
        settings: &Settings,
        device: &mut Device,
        layout: &Layout,
        patch: &Patch,
    ) -> Result<()> {
        for window in &self.windows {
            let Some((stream, restart)) = window.continues.zip(resumed(settings)) else {
                device.run(&window.clear)?;
                continue;
            };
            for (variable, field) in &window.gathered {
                let name = stored_name(stream, &variable.name);
                load_stored(
                    device,
                    (layout, patch),
                    (&restart.file, &name),
                    (Space::Columns, *field),
                )?;
            }
        }
        Ok(())
    }

    /// What a resumed run loses by a change of `output`.
    pub fn warnings(&self, settings: &Settings) -> Vec<String> {
        let is_dropped = |stored: &&StoredWindow| {
            self.windows.iter().all(|window| window.continues != Some(stored.stream))
        };
        let stored = resumed(settings).into_iter().flat_map(|restart| &restart.record.windows);
        let dropped = stored.filter(is_dropped).map(|stored| {
            format!(
                "output {} was changed or removed, so its unfinished {} since {} is dropped",
                stored.filename_prefix,
                stored.averaging_type.method(),
                settings.date_after(stored.first_step),
            )
        });
        let is_short = |it: &&Window| it.first_step > starts(settings, &it.options).1;
        let short = self.windows.iter().filter(is_short).map(|Window { options, first_step, .. }| {
            format!(
                "output {} has no samples before {}, so its next {} covers less than {}, as its \
                 time_bnds will show",
                options.filename_prefix,
                settings.date_after(*first_step),
                options.averaging_type.method(),
                options.frequency,
            )
        });
        dropped.chain(short).collect()
    }

    /// Where a stream's window begins; `None` for an instant stream.
    pub fn first_step(&self, stream: usize) -> Option<u64> {
        self.windows.iter().find(|it| it.stream == stream).map(|it| it.first_step)
    }

    /// A field of a stream's window, and what to divide it by after `step`.
    pub fn gathered(&self, stream: usize, name: &str, step: u64) -> Result<(Field, f64)> {
        let window = self.windows.iter().find(|it| it.stream == stream);
        let (window, field) = window
            .zip(self.stored(&stored_name(stream, name)))
            .ok_or_else(|| Error::input(format!("`{name}` is no part of that stream")))?;
        let is_sum = window.options.averaging_type == Averaging::Average;
        Ok((field, if is_sum { (step - window.first_step) as f64 } else { 1.0 }))
    }

    /// Empties a stream's window, if it has one.
    pub fn begin_window(&mut self, device: &mut Device, stream: usize, step: u64) -> Result<()> {
        let Some(window) = self.windows.iter_mut().find(|it| it.stream == stream) else {
            return Ok(());
        };
        window.first_step = step;
        device.run(&window.clear)
    }

    /// The windows that hold a sample after `step`.
    fn under_way(&self, step: u64) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(move |window| window.first_step < step)
    }

    /// Lines for the log of a run that ends after `step`.
    pub fn unwritten(&self, settings: &Settings, step: u64) -> impl Iterator<Item = String> {
        self.under_way(step).map(|Window { options, first_step, .. }| {
            format!(
                "output {}: the {} since {} is unfinished. The restart holds it for --resume",
                options.filename_prefix,
                options.averaging_type.method(),
                settings.date_after(*first_step),
            )
        })
    }

    pub fn stored_windows(&self, step: u64) -> Vec<StoredWindow> {
        let stored = |window: &Window| StoredWindow {
            stream: window.stream,
            filename_prefix: window.options.filename_prefix.clone(),
            averaging_type: window.options.averaging_type,
            first_step: window.first_step,
        };
        self.under_way(step).map(stored).collect()
    }

    /// What a restart holds of those windows.
    pub fn stored_variables(&self, step: u64) -> impl Iterator<Item = Variable> {
        self.under_way(step).flat_map(|window| {
            let what = match window.options.averaging_type {
                Averaging::Average => "sum",
                other => other.method(),
            };
            window.gathered.iter().map(move |(variable, _)| Variable {
                name: stored_name(window.stream, &variable.name),
                long_name: format!("{}, {what} so far", variable.long_name),
                ..variable.clone()
            })
        })
    }

    /// The memory behind one of those variables.
    pub fn stored(&self, name: &str) -> Option<Field> {
        self.windows.iter().find_map(|Window { stream, gathered, .. }| {
            let found = gathered.iter().find(|it| stored_name(*stream, &it.0.name) == name);
            found.map(|(_, field)| *field)
        })
    }
}

impl Model {
    /// Adds the state after a step to every window. It only queues work, and waits for none.
    pub(super) fn sample(&mut self) -> Result<()> {
        if self.averages.windows.is_empty() {
            return Ok(());
        }
        self.refresh()?;
        self.device.run(&self.averages.sample)
    }
}

struct Sample {
    tiling: Tiling,
    averaging: Averaging,
    from: Field,
    to: Field,
}

impl Kernel for Sample {
    const NAME: &'static str = "sample";

    fn extent(&self) -> Extent {
        self.tiling.levels(self.to.levels()).batch(self.to.members())
    }

    fn run<B: Backend>(&self, at: B) {
        let (place, k) = (self.to.of(at.member()), at.level());
        let (old, new) = (at.load(place, k), at.load(self.from.of(at.member()), k));
        let gathered = match self.averaging {
            Averaging::Instant => new,
            Averaging::Average => old + new,
            Averaging::Min => old.min(new),
            Averaging::Max => old.max(new),
        };
        at.store(place, k, gathered);
    }
}
