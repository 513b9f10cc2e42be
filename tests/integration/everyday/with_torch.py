import torch

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
model = torch.nn.Sequential(torch.nn.Linear(100, 120), torch.nn.Tanh(), torch.nn.Linear(120, 90))
x, y = torch.randn(150, 100), torch.randn(150, 90)
optimiser = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(3):
    optimiser.zero_grad()
    torch.nn.functional.mse_loss(model(x), y).backward()
    optimiser.step()
gram = x.T @ x
results = [model(x), torch.linalg.solve(gram, x.T), torch.linalg.cholesky(gram)]
results += [*torch.linalg.eigh(gram), torch.linalg.svdvals(x)]
for result in results:
    print(result.abs().sum().item())
