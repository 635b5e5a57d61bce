//! The grid as a device holds it: tiles of elements, tiles of columns, and the maps between them.

use super::Sphere;
use crate::Result;
use crate::compute::{Device, Field, LANES, Map, NO_NODE, Plan, Tiling};
use rayon::prelude::*;

/// Which tiles a field lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The dynamics' elements, which repeat the points on their edges.
    Elements,
    /// The physics' columns, each held once.
    Columns,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub elements: Tiling,
    pub columns: Tiling,
    pub levels: usize,
    /// For each physics column, one of its nodes.
    pub node_of_column: Map,
    pub column_of_node: Map,
    /// For each element, a node of itself and of each element that touches it.
    pub neighbours: Map,
}

impl Layout {
    pub fn new(plan: &mut Plan, ne: usize, levels: usize) -> Self {
        let elements = plan.element_tiles(Sphere::element_count(ne));
        let columns = plan.column_tiles(Sphere::column_count(ne).div_ceil(LANES));
        Self {
            elements,
            columns,
            levels,
            node_of_column: plan.map(columns, elements),
            column_of_node: plan.map(elements, columns),
            neighbours: plan.map(elements, elements),
        }
    }

    pub fn tiling(&self, space: Space) -> Tiling {
        match space {
            Space::Elements => self.elements,
            Space::Columns => self.columns,
        }
    }

    /// The column whose values each lane holds. Padding lanes copy the last column.
    fn lane_columns(&self, sphere: &Sphere, space: Space) -> Vec<u32> {
        let last = sphere.columns.len() - 1;
        match space {
            Space::Elements => sphere.nodes.iter().map(|node| node.column).collect(),
            Space::Columns => (0..self.columns.tiles * LANES).map(|n| n.min(last) as u32).collect(),
        }
    }

    /// The entries of every map.
    pub fn maps(&self, sphere: &Sphere) -> Vec<(Map, Vec<u32>)> {
        let copies = |&column: &u32| sphere.columns[column as usize].copies;
        let of_nodes = self.lane_columns(sphere, Space::Elements);
        let mut of_lanes = self.lane_columns(sphere, Space::Columns);
        let first_nodes = of_lanes.iter().map(|column| copies(column)[0]).collect();
        of_lanes[sphere.columns.len()..].fill(NO_NODE);
        // Each element that touches another shares one of its four corners.
        let neighbours = of_nodes.chunks(LANES).flat_map(|columns| {
            let around = [0, 3, 12, 15].into_iter().map(|corner| copies(&columns[corner]));
            around.flat_map(|nodes| nodes.map(|node| if node == NO_NODE { nodes[0] } else { node }))
        });
        let mut maps = vec![
            (self.neighbours, neighbours.collect()),
            (self.node_of_column, first_nodes),
            (self.columns.columns, of_lanes),
            (self.elements.columns, of_nodes.clone()),
        ];
        maps.extend(
            self.elements.copies.map(|map| (map, of_nodes.iter().flat_map(copies).collect())),
        );
        maps.push((self.column_of_node, of_nodes));
        maps
    }

    /// Sets a field of one member from a function of the lane (`16 tile + lane`) and the level.
    pub fn write_lanes(
        &self,
        device: &mut Device,
        (space, field): (Space, Field),
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<()> {
        let per_tile = field.levels() * LANES;
        let places = (0..self.tiling(space).tiles * per_tile).into_par_iter();
        let values = places.map(|n| value(n / per_tile * LANES + n % LANES, n % per_tile / LANES));
        device.write(field, &values.collect::<Vec<_>>())
    }

    /// Sets a field of one member from a function of the global column and the level.
    pub fn write(
        &self,
        device: &mut Device,
        sphere: &Sphere,
        (space, field): (Space, Field),
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<()> {
        let columns = self.lane_columns(sphere, space);
        self.write_lanes(device, (space, field), |lane, level| value(columns[lane] as usize, level))
    }

    /// A field's values as `[column][member][level]`, the order of EAMxx's files.
    pub fn read(
        &self,
        device: &mut Device,
        sphere: &Sphere,
        (space, field): (Space, Field),
    ) -> Result<Vec<f64>> {
        let (stored, tiles) = (device.read(field)?, self.tiling(space).tiles);
        let (levels, members) = (field.levels(), field.members());
        let places = (0..sphere.columns.len() * members * levels).into_par_iter();
        let values = places.map(|n| {
            let (column, member, level) = (n / levels / members, n / levels % members, n % levels);
            let lane = match space {
                Space::Elements => sphere.columns[column].copies[0] as usize,
                Space::Columns => column,
            };
            stored[((member * tiles + lane / LANES) * levels + level) * LANES + lane % LANES]
        });
        Ok(values.collect())
    }
}
