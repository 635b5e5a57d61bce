//! The whole grid on the host: its columns in HOMME's order, and the nodes that copy each.

use super::cube::{Element, Projection, Vector, dot, quadrature_weight};
use crate::compute::{LANES, NO_NODE};
use rayon::prelude::*;
use std::collections::HashMap;
use std::f64::consts::TAU;

/// A distinct point of the sphere.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Radians; the longitude runs from 0 to 2 pi, and is 0 at the poles.
    pub latitude: f64,
    pub longitude: f64,
    /// Steradians.
    pub area: f64,
    /// Its nodes in order of element, padded by `NO_NODE`.
    pub copies: [u32; 4],
}

impl Column {
    fn at([x, y, z]: Vector) -> Self {
        let from_axis = libm::hypot(x, y);
        // Adding 0 turns -0 into 0.
        let longitude = if from_axis == 0.0 { 0.0 } else { libm::atan2(y, x) + 0.0 };
        Self {
            latitude: libm::atan2(z, from_axis) + 0.0,
            longitude: if longitude < 0.0 { longitude + TAU } else { longitude },
            area: 0.0,
            copies: [NO_NODE; 4],
        }
    }

    /// The unit vectors to the east and to the north.
    pub fn basis(&self) -> [Vector; 2] {
        let (sin_lat, cos_lat) = libm::sincos(self.latitude);
        let (sin_lon, cos_lon) = libm::sincos(self.longitude);
        [[-sin_lon, cos_lon, 0.0], [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat]]
    }

    /// The angle to another point, in radians.
    pub fn distance(&self, latitude: f64, longitude: f64) -> f64 {
        let cosine = libm::sin(self.latitude) * libm::sin(latitude)
            + libm::cos(self.latitude)
                * libm::cos(latitude)
                * libm::cos(self.longitude - longitude);
        libm::acos(cosine.clamp(-1.0, 1.0))
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.copies.into_iter().filter(|&node| node != NO_NODE).map(|node| node as usize)
    }
}

/// One element's copy of a column. Node `16 e + n` is lane `n` of element `e`.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub column: u32,
    /// The matrix D: rows east and north on the unit sphere, columns alpha and beta.
    pub stretch: [[f64; 2]; 2],
    /// This element's part of the column's area.
    pub area: f64,
}

impl Node {
    pub fn jacobian(&self) -> f64 {
        let [[a, b], [c, d]] = self.stretch;
        a * d - b * c
    }
}

pub struct Sphere {
    pub columns: Vec<Column>,
    pub nodes: Vec<Node>,
}

impl Sphere {
    pub fn element_count(ne: usize) -> usize {
        6 * ne * ne
    }

    pub fn column_count(ne: usize) -> usize {
        54 * ne * ne + 2
    }

    pub fn new(ne: usize, projection: Projection) -> Self {
        let (mut columns, mut nodes) = (Vec::new(), Vec::new());
        let mut numbers = HashMap::new();
        for element in (0..Self::element_count(ne)).map(|number| Element::new(ne, number)) {
            for (lane, point) in element.points(projection).into_iter().enumerate() {
                // A shared point is numbered when it is first met.
                let column = *numbers.entry(element.lattice_point(lane)).or_insert_with(|| {
                    columns.push(Column::at(point.position));
                    columns.len() as u32 - 1
                });
                let shared = &mut columns[column as usize];
                shared.copies[shared.nodes().count()] = nodes.len() as u32;
                let stretch = shared.basis().map(|axis| point.along.map(|along| dot(axis, along)));
                nodes.push(Node { column, stretch, area: 0.0 });
            }
        }
        let elements = nodes.par_chunks_mut(LANES).enumerate();
        elements.for_each(|(number, nodes)| fit_area(nodes, Element::new(ne, number).area()));
        for column in &mut columns {
            column.area = column.nodes().map(|node| nodes[node].area).sum();
        }
        Self { columns, nodes }
    }

    /// The largest angle, in radians, between a column and the given degrees for it.
    pub fn misfit(&self, latitudes: &[f64], longitudes: &[f64]) -> f64 {
        let given = latitudes.iter().zip(longitudes);
        let angles = self.columns.iter().zip(given).map(|(column, (latitude, longitude))| {
            let around = libm::remainder(longitude.to_radians() - column.longitude, TAU);
            libm::hypot(
                latitude.to_radians() - column.latitude,
                around * libm::cos(column.latitude),
            )
        });
        angles.fold(0.0, f64::max)
    }
}

/// Scales the four inner points, so that an element's weights sum to its exact area.
fn fit_area(nodes: &mut [Node], exact: f64) {
    const INNER: [usize; 4] = [5, 6, 9, 10];
    let weight = |nodes: &[Node], lane: usize| quadrature_weight(lane) * nodes[lane].jacobian();
    let whole: f64 = (0..LANES).map(|lane| weight(nodes, lane)).sum();
    let inner: f64 = INNER.iter().map(|&lane| weight(nodes, lane)).sum();
    let factor = (1.0 + (exact - whole) / inner).sqrt();
    for lane in INNER {
        nodes[lane].stretch = nodes[lane].stretch.map(|row| row.map(|entry| entry * factor));
    }
    for lane in 0..LANES {
        nodes[lane].area = weight(nodes, lane);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(file: &str, name: &str) -> Option<Vec<f64>> {
        let file = netcdf::open(crate::reference::file(file)?).unwrap();
        Some(file.variable(name).unwrap().get_values(..).unwrap())
    }

    #[test]
    fn any_grid_covers_the_sphere_once() {
        for ne in [2, 3, 4, 5, 7] {
            for projection in [Projection::Equiangular, Projection::Bilinear] {
                let sphere = Sphere::new(ne, projection);
                assert_eq!(sphere.columns.len(), Sphere::column_count(ne));
                let area: f64 = sphere.columns.iter().map(|column| column.area).sum();
                assert!((area / (2.0 * TAU) - 1.0).abs() < 1e-13, "ne{ne}: {area}");
                assert!(sphere.nodes.iter().all(|node| node.area > 0.0));
                assert_eq!(sphere.columns.iter().filter(|c| c.nodes().count() == 3).count(), 8);
            }
        }
    }

    #[test]
    fn the_equiangular_map_spaces_the_equator_by_the_gll_points() {
        let sphere = Sphere::new(2, Projection::Equiangular);
        // Element 3 starts at 0 N, 0 E, and spans 45 degrees.
        for (lane, point) in crate::compute::GLL_POINTS.into_iter().enumerate() {
            let column = sphere.columns[sphere.nodes[3 * LANES + lane].column as usize];
            assert_eq!(column.latitude, 0.0);
            assert!((column.longitude.to_degrees() - 22.5 * (1.0 + point)).abs() < 1e-13);
        }
    }

    #[test]
    fn areas_match_homme() {
        let Some(areas) = variable("dycore/baroclinic_wave_ne8_hydrostatic.nc", "area") else {
            return;
        };
        let sphere = Sphere::new(8, Projection::Bilinear);
        assert_eq!(areas.len(), sphere.columns.len());
        let errors = sphere.columns.iter().zip(areas).map(|(c, area)| (c.area / area - 1.0).abs());
        let worst = errors.fold(0.0, f64::max);
        println!("largest relative difference of area: {worst:e}");
        assert!(worst < 1e-12);
    }

    #[test]
    fn columns_lie_where_real_files_have_them() {
        for (ne, file, names) in [
            (2, "initial/homme_shoc_cld_p3_rrtmgp_init_ne2np4.nc", ["lat", "lon"]),
            (30, "topography/USGS-topo_ne30-np4_smoothedx6t_20260403.nc", ["lat_d", "lon_d"]),
        ] {
            let [Some(lat), Some(lon)] = names.map(|name| variable(file, name)) else { return };
            let sphere = Sphere::new(ne, Projection::Bilinear);
            assert_eq!(lat.len(), sphere.columns.len());
            let errors = sphere.columns.iter().zip(lat.iter().zip(&lon)).map(|(c, (lat, lon))| {
                (c.latitude.to_degrees() - lat).abs().max((c.longitude.to_degrees() - lon).abs())
            });
            let worst = errors.fold(0.0, f64::max);
            println!("ne{ne}: largest difference of lat and lon: {worst:e} degrees");
            assert!(worst < 1e-10);
            assert!(Sphere::new(ne, Projection::Equiangular).misfit(&lat, &lon) > 1e-5);
        }
    }
}
