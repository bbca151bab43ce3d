//! Puts choices into words, for the condition of a path.

use super::encoding::Pointee;
use super::slots::{Role, SlotInfo, Slots};
use crate::inputs::Chosen;
use repok_model::schema::{Kind, Step};
use repok_model::space::Node;

/// A choice as a condition, such as `list.len() == 2`. `None` if it would say nothing to a reader.
pub(super) fn written(slots: &Slots, Chosen { slot, value }: Chosen) -> Option<String> {
    let SlotInfo { name, role, .. } = slots.info(slot);
    let position = value as usize;

    Some(match (role, slots.kind(slot), slots.node(slot)) {
        (Role::Wide, ..) if value > 0 => format!("!{name}.is_ascii()"),
        (Role::Wide, ..) => return None,
        (Role::Letter, ..) => format!("{name} == {:?}", char::from_u32(value as u32)?),
        (Role::Method, Kind::Calls { methods, .. }, _) => {
            let method = methods.get(position.checked_sub(1)?)?;
            format!("{name} is {}", function_name(method))
        }
        (_, Kind::Calls { constructors, .. }, _) if constructors.len() <= 1 => return None,
        (_, Kind::Calls { constructors, .. }, _) => {
            format!(
                "{name} starts as {}",
                function_name(constructors.get(position)?)
            )
        }
        (_, Kind::Enum(variants), _) => format!("{name} is {}", variants.get(position)?.path),
        (_, Kind::Scalar(ty), _) if ty == "f32" => {
            format!("{name} == {:?}", f32::from_bits(value as u32))
        }
        (_, Kind::Scalar(ty), _) if ty == "f64" => {
            format!("{name} == {:?}", f64::from_bits(value as u64))
        }
        (_, Kind::Text, _) => format!("{name}.chars().count() == {value}"),
        (_, _, Node::Pointer { .. }) => match Pointee::decode(value) {
            Pointee::Null => format!("{name} is null"),
            Pointee::New => format!("{name} is new"),
            Pointee::SharedWith(owner) => format!("{name} is {}", slots.info(owner).name),
        },
        (_, _, Node::Index { .. }) => format!("{name} == {value}"),
        (_, _, Node::Keyed { .. }) => format!("{name} has had {value} keys put in"),
        _ => format!("{name}.len() == {value}"),
    })
}

/// The bare name of what a step calls: `new` for `Stack::new::<u8>`, and `push` for `value.push`.
pub(super) fn function_name(step: &Step) -> &str {
    let mut path = step.function.trim_start_matches("value = ");
    if path.ends_with('>')
        && let Some((without_generics, _)) = path.rsplit_once("::<")
    {
        path = without_generics;
    }
    path.rsplit([':', '.']).next().unwrap_or(path)
}
