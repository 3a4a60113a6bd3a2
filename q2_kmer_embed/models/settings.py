"""Every tuned constant of the sample classifier and regressor. A model stores its own copy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Under this many usable reads a library has failed, unless the whole study is that shallow:
    # the limit is never above this fraction of the median sample.
    failed_reads: float = 500
    failed_fraction: float = 0.25
    # A library that is just deep enough does not fail for a few stray reads.
    usable_fraction: float = 0.8
    # The common depth is this quantile of the training depths. The few below it are used whole.
    depth_quantile: float = 0.1
    # Raw reads are subsampled to this many, which bounds time and memory.
    most_reads: int = 20_000
    # Bases left out at each end of the shared stretch, so that slightly shorter reads cover it.
    margin: int = 5

    # K-mers of amplicons are long enough to mark a clade. Shotgun reads share only short ones.
    kmer_size: int = 13
    shotgun_kmer_size: int = 8
    # Neighbouring k-mers say much the same, and more than this many add nothing.
    most_kmers: int = 2048
    # K-mers are there for what many samples share, so each must occur once in ten of them. Rarer
    # ones are noise as logarithms, but tell something as present or absent.
    kmer_prevalence: float = 0.1
    threshold_prevalence: float = 0.05
    # This bounds the model's size for raw reads; a denoised table seldom has more that recur.
    most_sequences: int = 16_384
    # A sequence's thresholds are this factor apart; closer ones add nothing. With None, a
    # classifier takes logarithms in place of all thresholds, as a regressor always does.
    threshold_factor: float | None = 16

    # The sequences together have this many times the variance of the k-mers together.
    sequence_weight: float = 2.0
    # Features are divided by this power of their standard deviation: rare ones count, but less.
    scaling_power: float = 0.5
    # The ridge penalty, in units of a sample's mean squared length. A number carries more
    # information than a class, and fine distinctions seldom survive another laboratory.
    class_penalty: float = 2.0
    number_penalty: float = 1.0
    study_penalty: float = 10.0
    # The correlation of the errors of one group's samples, so that a subject is not learned twice.
    group_correlation: float = 0.4

    # A sample is of another community if it is under this fraction as familiar as the median
    # training sample.
    least_familiarity: float = 0.55

    def least_reads(self, median: float) -> float:
        return min(self.failed_reads, self.failed_fraction * median)
