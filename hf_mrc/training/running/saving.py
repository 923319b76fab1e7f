"""The trainer of a run, whose failed saves end in one line and leave no half checkpoint."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor, nn
from transformers import ProgressCallback

from hf_mrc.training.trainer import QuestionAnsweringTrainer


class SaveError(OSError):
    """A model or a checkpoint could not be written."""


class RunTrainer(QuestionAnsweringTrainer):
    def _save(self, output_dir: str | None = None, state_dict: dict[str, Tensor] | None = None) -> None:
        with self._writing(Path(str(output_dir or self.args.output_dir))):
            super()._save(output_dir, state_dict)

    def _save_checkpoint(self, model: nn.Module, trial: dict[str, object] | None) -> None:
        checkpoint = Path(str(self.args.output_dir), f"checkpoint-{self.state.global_step}")
        try:
            with self._writing(checkpoint):
                super()._save_checkpoint(model, trial)
        except SaveError:
            state = checkpoint / "trainer_state.json"  # Trainer writes it last.
            if not state.exists() or not state.stat().st_size:
                shutil.rmtree(checkpoint, ignore_errors=True)
            raise

    def save_state(self) -> None:
        with self._writing(Path(str(self.args.output_dir))):
            super().save_state()

    def _end_progress_bar(self) -> None:
        """Or it would be drawn once more, after the error."""
        for callback in self.callback_handler.callbacks:
            if isinstance(callback, ProgressCallback) and callback.training_bar is not None:
                callback.training_bar.close()

    @contextmanager
    def _writing(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except SaveError:
            raise
        except Exception as error:  # torch, safetensors and tokenizers each have their own for a full disk.
            self._end_progress_bar()
            cause = error.__context__ if isinstance(error.__context__, OSError) else error
            free = shutil.disk_usage(next(path for path in (folder, *folder.absolute().parents) if path.exists())).free
            raise SaveError(
                f"Cannot write {folder}, on a disk with {free // 10**6:,} MB free: {str(cause).partition(chr(10))[0]}. "
                "Make room, and add --resume to go on from the last whole checkpoint."
            ) from error
