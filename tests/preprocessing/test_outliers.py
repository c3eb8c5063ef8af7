import numpy as np

from hess.preprocessing.outliers import flag_outlying_samples


def draw_noise(seed, shape=(120, 3, 30)):
    return np.random.default_rng(seed).standard_normal(shape)


def test_a_noisy_sample_is_found_where_it_is_noisy():
    Y = draw_noise(0)
    Y[:, :, 4] *= 4
    Y[:, 1, 9] *= 4
    Y[:, 2, 20] += 3
    assert np.argwhere(flag_outlying_samples(Y)).tolist() == [
        [0, 4],
        [1, 4],
        [1, 9],
        [2, 4],
        [2, 20],
    ]


def test_clean_data_with_ties_and_missing_values_have_no_outliers():
    for seed in range(10):
        Y = draw_noise(seed, (20, 3, 200))
        Y[:3] = Y[:3] > 1
        Y[5, 0] = Y[:, 1, :50] = np.nan
        assert not flag_outlying_samples(Y).any()


def test_an_extreme_value_of_a_shared_factor_is_no_outlier():
    factor = draw_noise(1, 30)
    factor[0] = 6
    assert not flag_outlying_samples(draw_noise(2) + draw_noise(3, (120, 1, 1)) * factor).any()


def test_no_sample_is_flagged_with_too_few_responses():
    Y = draw_noise(4, (10, 3, 30))
    Y[:, :, 0] *= 10
    assert not flag_outlying_samples(Y).any()
