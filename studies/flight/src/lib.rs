//! Watches a rocket's ascent, and picks an abort if a flight rule is broken.
//!
//! It has the shape of the flight software that Symbolic PathFinder was first used on: 27 inputs, 27 rules
//! and 7 ranked aborts. The rules and their limits are invented. One fault is seeded: see [`abort_for`].

/// In metres, seconds, degrees, newtons, pascals, kelvins, kilograms and volts.
pub struct Telemetry {
    pub time: f64,
    pub altitude: f64,
    pub speed: f64,
    pub climb_angle: f64,
    pub attack: f64,
    pub sideslip: f64,
    pub roll_rate: f64,
    pub pitch_rate: f64,
    pub yaw_rate: f64,
    pub pitch_error: f64,
    pub yaw_error: f64,
    pub cross_range: f64,
    pub thrust: f64,
    pub mass: f64,
    pub chamber_pressure: f64,
    pub fuel_flow: f64,
    pub oxidiser_flow: f64,
    pub tank_pressure: f64,
    pub tank_temperature: f64,
    pub cabin_pressure: f64,
    pub gimbal: f64,
    pub bus_voltage: f32,
    pub vibration: f32,
    pub pump_rpm: u32,
    pub healthy_computers: u8,
    pub has_tower: bool,
    pub has_link: bool,
}

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Abort {
    PadEscape,
    TowerEscape,
    Separate,
    ReturnToSite,
    Transoceanic,
    OnceAround,
    ToOrbit,
}

#[derive(Debug, PartialEq)]
pub struct Decision {
    /// The number of each rule that is broken, from 1.
    pub broken: Vec<u8>,
    pub abort: Option<Abort>,
}

const GRAVITY: f64 = 9.81;
const EARTH_RADIUS: f64 = 6_371_000.0;
const EARTH_PULL: f64 = 3.986e14;

pub fn decide(now: &Telemetry) -> Decision {
    let mut broken = Vec::new();
    check_structure(now, &mut broken);
    check_control(now, &mut broken);
    check_engine(now, &mut broken);
    check_systems(now, &mut broken);
    check_course(now, &mut broken);

    let abort = abort_for(now, &broken);
    Decision { broken, abort }
}

fn air_density(now: &Telemetry) -> f64 {
    1.225 * (-now.altitude / 8500.0).exp()
}

fn dynamic_pressure(now: &Telemetry) -> f64 {
    0.5 * air_density(now) * now.speed * now.speed
}

/// Its share of the speed of a circular orbit.
fn orbital_share(now: &Telemetry) -> f64 {
    now.speed / (EARTH_PULL / (EARTH_RADIUS + now.altitude)).sqrt()
}

fn check_structure(now: &Telemetry, broken: &mut Vec<u8>) {
    if dynamic_pressure(now) > 45_000.0 {
        broken.push(1);
    }
    if dynamic_pressure(now) * now.attack.hypot(now.sideslip) > 180_000.0 {
        broken.push(2);
    }
    if now.thrust / now.mass > 4.5 * GRAVITY {
        broken.push(3);
    }
    if 1.7e-4 * air_density(now).sqrt() * now.speed.powi(3) > 900_000.0 {
        broken.push(4);
    }
    if now.vibration.powf(1.5) > 40.0 {
        broken.push(5);
    }
    if now.tank_pressure / now.tank_temperature.sqrt() > 42_000.0 {
        broken.push(6);
    }
}

fn check_control(now: &Telemetry, broken: &mut Vec<u8>) {
    if now.roll_rate.abs() > 6.0 + 14.0 * (now.time / 200.0).tanh() {
        broken.push(7);
    }
    if now.pitch_rate.hypot(now.yaw_rate) > 8.0 {
        broken.push(8);
    }
    if now.pitch_error.to_radians().cos() * now.yaw_error.to_radians().cos() < 0.985 {
        broken.push(9);
    }
    if now.pitch_error * now.pitch_rate > 20.0 {
        broken.push(10);
    }
    if now.yaw_error * now.yaw_rate > 20.0 {
        broken.push(11);
    }
    if (now.thrust * now.gimbal.to_radians().sin()).abs() > 600_000.0 {
        broken.push(12);
    }
}

fn check_engine(now: &Telemetry, broken: &mut Vec<u8>) {
    let flow = now.fuel_flow + now.oxidiser_flow;
    if (now.oxidiser_flow / now.fuel_flow - 2.4).abs() > 0.15 {
        broken.push(13);
    }
    if now.thrust / (flow * GRAVITY) < 270.0 {
        broken.push(14);
    }
    if (now.chamber_pressure / (0.9 * now.thrust)).ln().abs() > 0.2 {
        broken.push(15);
    }
    if f64::from(now.pump_rpm).powi(2) * 0.012 < now.chamber_pressure {
        broken.push(16);
    }
    if now.tank_pressure < 101_325.0 * (9.1 * (1.0 - 90.2 / now.tank_temperature)).exp() {
        broken.push(17);
    }
    if now.thrust < now.mass * GRAVITY * now.climb_angle.to_radians().sin() {
        broken.push(18);
    }
}

fn check_systems(now: &Telemetry, broken: &mut Vec<u8>) {
    if now.cabin_pressure < 95_000.0 * (-now.time / 9000.0).exp() {
        broken.push(19);
    }
    if (now.bus_voltage - 28.0).powi(2) > 9.0 {
        broken.push(20);
    }
    if now.healthy_computers < 2 {
        broken.push(21);
    }
    if !now.has_link && now.cross_range.abs() > 2000.0 {
        broken.push(22);
    }
    if now.has_tower && now.altitude > 110_000.0 {
        broken.push(23);
    }
}

fn check_course(now: &Telemetry, broken: &mut Vec<u8>) {
    if now.cross_range.abs().atan2(now.speed * now.time + 1000.0) > 0.05 {
        broken.push(24);
    }
    if now.speed * now.climb_angle.to_radians().sin() < -150.0 {
        broken.push(25);
    }
    if now.altitude < 0.4 * now.time.powf(1.9) {
        broken.push(26);
    }
    if now.speed + 3300.0 * (now.mass / 30_000.0).ln() < 7800.0 {
        broken.push(27);
    }
}

/// The seeded fault: a lofted flight that is too fast to turn back, and not yet fast enough to cross the ocean,
/// gets no abort.
fn abort_for(now: &Telemetry, broken: &[u8]) -> Option<Abort> {
    let &first = broken.first()?;
    if first <= 12 {
        return Some(if now.altitude < 100.0 && now.time < 5.0 {
            Abort::PadEscape
        } else if now.has_tower {
            Abort::TowerEscape
        } else {
            Abort::Separate
        });
    }

    let share = orbital_share(now);
    let downrange = share * now.climb_angle.to_radians().cos();
    if share < 0.35 {
        Some(Abort::ReturnToSite)
    } else if share < 0.9 && downrange >= 0.05 {
        Some(Abort::Transoceanic)
    } else if share < 0.9 {
        None
    } else if first <= 18 {
        Some(Abort::OnceAround)
    } else {
        Some(Abort::ToOrbit)
    }
}
