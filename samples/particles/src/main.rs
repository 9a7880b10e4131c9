//! Particles that each point to a boxed material. Weighing them misses on
//! `Particle::material`, and then on `Material::density` behind it.
//!
//! Usage: particles [ROUNDS]

use std::hint::black_box;

pub struct Material {
    pub density: f64,
    pub name: [u8; 56],
}

pub struct Particle {
    pub material: Box<Material>,
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    pub colour: [f32; 4],
    pub alive: bool,
}

const PARTICLES: usize = 1 << 15;

fn particle(index: usize) -> Particle {
    let material = Material {
        density: (index % 10) as f64,
        name: [b'x'; 56],
    };
    Particle {
        material: Box::new(material),
        position: [0.0; 3],
        velocity: [1.0; 3],
        colour: [0.5; 4],
        alive: true,
    }
}

#[inline(never)]
fn total_mass(particles: &[Particle]) -> f64 {
    particles.iter().map(|p| p.material.density).sum()
}

fn main() {
    let rounds: u32 = match std::env::args().nth(1) {
        Some(rounds) => rounds.parse().expect("ROUNDS is a number"),
        None => 2000,
    };
    // An odd stride scatters the materials, which were allocated in order.
    let mut particles: Vec<Particle> = (0..PARTICLES).map(particle).collect();
    for index in 0..PARTICLES {
        particles.swap(index, index * 40503 % PARTICLES);
    }
    let mass: f64 = (0..rounds).map(|_| total_mass(black_box(&particles))).sum();
    println!("mass {mass}");
}
