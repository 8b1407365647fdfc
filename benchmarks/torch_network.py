"""The same network in PyTorch, trained as quickly as plain PyTorch allows: fused Adam and no data loader."""

from itertools import pairwise


class TorchNetwork:
    def __init__(self, hidden, epochs, rate, batch, strength):
        self.hidden, self.epochs, self.rate, self.batch, self.strength = hidden, epochs, rate, batch, strength

    def fit(self, X, y):
        import torch  # Here, because listing the benchmarks imports every file.

        torch.manual_seed(0)
        X, y = torch.from_numpy(X), torch.from_numpy(y)
        layers = [torch.nn.Linear(*pair) for pair in pairwise([X.shape[1], *self.hidden, int(y.max()) + 1])]
        for layer in layers:
            torch.nn.init.xavier_uniform_(layer.weight)
        hidden = (part for layer in layers[:-1] for part in (layer, torch.nn.ReLU(inplace=True)))
        self.network = torch.nn.Sequential(*hidden, layers[-1])
        weights = {"params": [layer.weight for layer in layers], "weight_decay": self.strength / len(X)}
        biases = {"params": [layer.bias for layer in layers]}
        adam = torch.optim.Adam([weights, biases], lr=self.rate, fused=True)
        for _ in range(self.epochs):
            for rows in torch.randperm(len(X)).split(self.batch):
                adam.zero_grad()
                torch.nn.functional.cross_entropy(self.network(X.index_select(0, rows)), y[rows]).backward()
                adam.step()
        return self

    def predict_proba(self, X):
        import torch

        return self.network(torch.from_numpy(X)).double().softmax(dim=1).detach().numpy()
