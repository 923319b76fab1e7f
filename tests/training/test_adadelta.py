import torch

from hf_mrc.training.optimizers import Adadelta


def test_it_takes_torchs_steps_and_keeps_torchs_state(backend):
    results = []
    for kind in (Adadelta, torch.optim.Adadelta):
        torch.manual_seed(0)
        weights = [torch.randn(shape, requires_grad=True) for shape in ((1,), (7, 33), (100,))]
        optimizer = kind([{"params": weights[:2], "weight_decay": 0.1}, {"params": weights[2:]}], lr=0.7, rho=0.95)
        for _ in range(5):
            for weight in weights:
                weight.grad = torch.randn_like(weight)
            optimizer.step()
        results.append((weights, optimizer.state_dict()["state"]))
    torch.testing.assert_close(*results, atol=1e-9, rtol=1e-5)
