//! The parts of the dynamics against exact solutions and conservation laws.

mod limiter;
mod operators;
mod remap;

use super::State;
use crate::compute::{ComputeOptions, Device, DeviceChoice, Field, Hardware, Hash, Plan, Program};
use crate::grid::{Layout, Levels, Projection, Space, Sphere};

/// A state with two tracers on the CPU, and one program. Only this knows how a device is made.
struct Harness {
    sphere: Sphere,
    state: State,
    device: Device,
    program: Program,
}

impl Harness {
    /// `launch` plans the program, and its result is passed on.
    fn new<T>(
        (ne, projection): (usize, Projection),
        levels: &Levels,
        launch: impl FnOnce(&mut Plan, State) -> T,
    ) -> (Self, T) {
        let (mut plan, sphere) = (Plan::new(true), Sphere::new(ne, projection));
        let layout = Layout::new(&mut plan, ne, levels.count());
        let state = State::new(&mut plan, layout, levels.top_pressure(), 2);
        let planned = launch(&mut plan, state);
        let program = plan.finish_program("test");
        let hardware = Hardware::choose(DeviceChoice::Cpu, Some(1)).unwrap();
        let mut device =
            Device::new(hardware, plan, layout.maps(&sphere), &ComputeOptions::default()).unwrap();
        state.geometry.upload(&mut device, &layout, &sphere).unwrap();
        (Self { sphere, state, device, program }, planned)
    }

    /// Sets a field of one member from a function of the column and the level.
    fn write(&mut self, field: Field, value: impl Fn(usize, usize) -> f64 + Sync) {
        let layout = &self.state.layout;
        layout.write(&mut self.device, &self.sphere, (Space::Elements, field), value).unwrap();
    }

    fn run(&mut self) {
        self.device.run(&self.program).unwrap();
        let failure = self.device.wait().unwrap().1;
        assert!(failure.is_none(), "{failure:?}");
    }

    /// For each column, its members and then their levels.
    fn read(&mut self, field: Field) -> Vec<Vec<f64>> {
        let layout = &self.state.layout;
        let values = layout.read(&mut self.device, &self.sphere, (Space::Elements, field)).unwrap();
        values.chunks(field.members() * field.levels()).map(<[f64]>::to_vec).collect()
    }
}

const SMALLEST_GRID: (usize, Projection) = (2, Projection::Bilinear);

/// A seeded value from 0 to 1 for each place.
fn noise(seed: u64, column: usize, level: usize) -> f64 {
    (Hash::scramble(seed, (column << 16 | level) as u64) >> 11) as f64 / (1_u64 << 53) as f64
}

fn dot(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(first, second)| first * second).sum()
}
