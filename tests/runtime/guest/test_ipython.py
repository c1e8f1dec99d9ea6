import io

from ipykernel.iostream import OutStream

from autograder.runtime.guest.ipython import CappedStream


def test_a_stream_needs_nothing_private_of_ipykernels(monkeypatch):
    """Colab's ipykernel 6.17 keeps its text under other names than later ones do."""
    sent, flushes = io.StringIO(), []
    monkeypatch.setattr(OutStream, "__init__", lambda _: None)
    monkeypatch.setattr(OutStream, "close", lambda _: None)
    monkeypatch.setattr(OutStream, "write", lambda _, text: sent.write(text))
    monkeypatch.setattr(OutStream, "flush", lambda _: flushes.append(sent.getvalue()))
    stream = CappedStream()
    stream.flush()
    print("text", file=stream, flush=True)
    stream.flush()
    del stream
    assert flushes == ["text\n"]
