"""Counting while the stage moves: a browser's camera, a phone's, or a camera program's folder."""

from functools import cache
from typing import Annotated

from fastapi import APIRouter, Form, Path, Response, UploadFile

from hemoscope.core.errors import InputError
from hemoscope.film.live.glance import PREVIEW_PX
from hemoscope.images.failures import reading
from hemoscope.images.jpeg import JpegPicture
from hemoscope.screening.differential import counted_once
from hemoscope.web import replies
from hemoscope.web.cameras import latest_photo
from hemoscope.web.phones import invitation
from hemoscope.web.routes.common import Document, Served, Someone
from hemoscope.web.settings import MB

MAX_FRAME_BYTES = 48 * MB
_MOST_FRAME_PIXELS = 64_000_000

router = APIRouter(tags=["Live"])
CameraName = Annotated[str, Path(max_length=64, description="Any name; a new one starts from the case's kept views.")]


@router.get("/cases/{case_id}/live")
def get_live_count(service: Served, case_id: str) -> Document:
    """The count so far, and the `goal` that the order sets. Asking renews the watch of the camera's folder."""
    case = service.store.case(case_id)
    result = case.result
    if (folder := service.camera_folder.renew(case_id)) and folder["watching"]:
        folder["latest"] = latest_photo(result.film)
    red_cells, limits = int(counted_once(result.film.cells, "red").sum()), result.limits
    goal = {
        "full": ("white", result.differential.total, limits.white_cells),
        "malaria": ("red", red_cells, limits.red_cells),
        "morphology": ("red", red_cells, limits.red_cells_for_schistocytes),
    }[result.order]
    return {name: getattr(case.record, name) for name in ("stage", "photos", "analyzed")} | {
        "ids": case.ids,
        "differential": result.differential.to_dict(),
        "goal": dict(zip(("kind", "counted", "wanted"), goal, strict=True)),
        "red_cells": red_cells,
        "findings": [each.to_dict() for each in result.findings if each.level in ("urgent", "review")],
        "folder": folder,
    }


@router.post("/cases/{case_id}/cameras/{camera}/preview")
def show_preview(
    service: Served,
    user: Someone,
    case_id: str,
    camera: CameraName,
    preview: UploadFile,
    seconds: Annotated[float, Form(ge=0, le=1e9, description="When it was taken, by any steady clock.")],
) -> Document:
    """Follow the stage by a JPEG of at most 480 px. If it is `wanted`, send the same frame in full next."""
    return service.cameras.get(user.id, case_id, camera).glance(_decoded(preview, PREVIEW_PX**2), seconds)


@router.post("/cases/{case_id}/cameras/{camera}/frame")
def show_frame(service: Served, user: Someone, case_id: str, camera: CameraName, frame: UploadFile) -> Document:
    """The cells of the wanted frame, and what to do. Nothing is stored: see `hold` and `keep_held` in docs/live.md."""
    with service.decoding:
        return service.cameras.get(user.id, case_id, camera).look(_decoded(frame, _MOST_FRAME_PIXELS), service.analyzer)


@router.put("/cases/{case_id}/camera-folder", status_code=204)
def watch_camera_folder(service: Served, user: Someone, case_id: str) -> None:
    """Add what is saved in the server's `--camera-folder` from now on to this case, and to no other."""
    service.camera_folder.start(case_id, user)


@router.delete("/cases/{case_id}/camera-folder", status_code=204)
def leave_camera_folder(service: Served, case_id: str) -> None:
    service.camera_folder.stop(case_id)


@router.get("/cases/{case_id}/phone")
def invite_phone(service: Served, case_id: str) -> Document:
    """Links to the case's live page with their QR codes, or the `obstacle` that keeps a phone's camera away."""
    return invitation(service.settings, service.store.case(case_id).id)


@router.get("/practice-film", response_class=Response, responses=replies.file_of("image/jpeg"))
def get_practice_film() -> Response:
    """A drawn film for the live page to move over."""
    return Response(_practice_film(), media_type="image/jpeg")


@cache
def _practice_film() -> bytes:
    from hemoscope.drawing.optics import as_jpeg
    from hemoscope.drawing.practice import practice_film

    return as_jpeg(practice_film(), 92)


def _decoded(file: UploadFile, most_pixels: int) -> JpegPicture:
    def check(pixels: int) -> None:
        if pixels > most_pixels:
            raise InputError(f"The frame has {pixels:,} pixels, and may have {most_pixels:,}.")

    with reading("The frame"):
        return JpegPicture(file.file.read(), "The frame", check)
