//! The statistics of a comparison. Every function wants at least one value.

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

pub fn median_by<T>(items: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    median(&items.iter().map(figure).collect::<Vec<_>>())
}

/// There is no median if a value is missing.
pub fn median_if_all(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.collect::<Option<Vec<_>>>().map(|values| median(&values))
}

/// The sample standard deviation as a fraction of the mean. One value has none.
pub fn relative_deviation(values: &[f64]) -> Option<f64> {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then(|| (squares / (values.len() - 1) as f64).sqrt() / mean)
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    mean(&values.iter().map(|value| value.ln()).collect::<Vec<_>>()).exp()
}

/// How many times as fast `times` are as `baseline`: the median of the ratios turn by turn.
/// A slow spell of the machine slows both sides of a turn, and so cancels.
pub fn speedup(times: &[f64], baseline: &[f64]) -> f64 {
    median(&baseline.iter().zip(times).map(|(baseline, time)| baseline / time).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_of_odd_and_even_counts() {
        assert_eq!(median(&[7.0]), 7.0);
        assert_eq!(median(&[9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&[9.0, 1.0, 4.0, 2.0]), 3.0);
    }

    #[test]
    fn deviation_is_relative_and_needs_two_values() {
        assert_eq!(relative_deviation(&[6.0, 8.0, 10.0]), Some(0.25));
        assert_eq!(relative_deviation(&[6.0]), None);
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel_in_the_geometric_mean() {
        assert!((geometric_mean(&[4.0, 0.25]) - 1.0).abs() < 1e-12);
        assert!((geometric_mean(&[2.0, 8.0]) - 4.0).abs() < 1e-12);
    }

    #[test]
    fn speedup_ignores_a_slow_spell_that_starts_within_a_turn() {
        let (times, baseline) = ([1.0, 1.0, 1.0, 3.0, 3.0], [2.0, 2.0, 6.0, 6.0, 6.0]);
        assert_eq!(median(&baseline) / median(&times), 6.0);
        assert_eq!(speedup(&times, &baseline), 2.0);
    }
}
