"""What a saved model is made of."""


def model_classes() -> list[type]:
    """A file holds these by their names and attributes, so a change to either needs a migration."""
    from infocut.data import Symmetries
    from infocut.graphs import Tree
    from infocut.models._born import mixture, state
    from infocut.models._born import model as born
    from infocut.models._constraints import blocks, hints
    from infocut.models._constraints.model import ConstrainedSites
    from infocut.models._constraints.search import Constraints
    from infocut.models._elliptical import model as elliptical
    from infocut.models._elliptical import scatters, search
    from infocut.models._gaussian import moments
    from infocut.models._hidden_tree import bins as tree_bins
    from infocut.models._hidden_tree import model as tree
    from infocut.models._scale import Scale
    from infocut.models._shared_network import architecture, arrays, bins, coding, fitted, levels, model, reader, scores
    from infocut.models.sequences import InOrders, RecurrentModel

    return [
        *(Symmetries, Scale, InOrders, RecurrentModel, scores.NormalScores, moments.Moments),
        *(born.BornChain, mixture.BornMixture, state.TensorTree, Tree),
        *(elliptical.EllipticalMixture, scatters.FullScatter, scatters.LowRankScatter, search.Component),
        *(Constraints, ConstrainedSites, blocks.ParityBlock, blocks.TotalBlock, hints.Hints),
        *(tree.HiddenTree, tree_bins.SharedBins),
        *(model.SharedNetwork, fitted.FittedNetwork, architecture.Architecture, arrays.OrderLayout, arrays.Weights),
        *(bins.Bins, coding.Coding, levels.Levels, reader.Reader, reader.Pairs),
    ]
