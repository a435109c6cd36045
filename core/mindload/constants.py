"""Values on which several packages must agree."""

METRICS = ("auc", "macro_f1", "balanced_accuracy")
ALPHA = 0.05  # the level of every test
FEWEST_SUBJECTS = 6  # under this, no two-sided test can reach ALPHA
UNLABELLED_EPOCHS = 400  # the most that a model with unlabelled access sees of a person
LEVELS = ("low", "medium", "high")  # labels that need no stated order
EMOTIV = ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4")
HEAD_CENTRE = (0.0, -0.017, 0.0)  # metres, in the frame of MNE's 10-05 montage
PAPER = (
    "Mubaroq, Awangga et al., A Multi-Specialist Stacking Decoder of Cognitive Workload and a Decomposition of the "
    "Limits of Cross-Dataset Transfer in Electroencephalography"
)
