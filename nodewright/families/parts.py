"""The parts that families share: latent spaces (what a VAE reads and writes) and text encoders."""

from typing import NamedTuple


class LatentSpace(NamedTuple):
    id: str
    name: str
    #: 0 where it is not recorded.
    channels: int
    #: The VAE that the official templates use; None where it comes only inside a checkpoint.
    file: str | None
    #: Matches the names of VAE files that name no family.
    names: str = ""


class TextEncoder(NamedTuple):
    id: str
    name: str
    #: The width of the conditioning that it gives, as shape errors print it; 0 where it is not recorded.
    width: int
    file: str | None
    names: str


LATENT_SPACES = {
    space.id: space
    for space in (
        LatentSpace(
            "sd15",
            "SD1.5",
            4,
            "vae-ft-mse-840000-ema-pruned.safetensors",
            r"ft (mse|ema)\w*|kl f8|^taesd$|orangemix vae",
        ),
        LatentSpace("sdxl", "SDXL", 4, "sdxl_vae.safetensors"),
        LatentSpace("sd3", "SD3", 16, None, r"^taesd3$"),
        LatentSpace("flux1", "Flux.1", 16, "ae.safetensors", r"^ae$|^taef1$"),
        LatentSpace("flux2", "Flux.2", 128, "flux2-vae.safetensors", r"^taef2$|full encoder small decoder"),
        LatentSpace("wan21", "Wan 2.1 / Qwen-Image", 16, "wan_2.1_vae.safetensors", r"\w*(tae|vae)w2 1"),
        LatentSpace("wan22", "Wan 2.2 5B", 48, "wan2.2_vae.safetensors", r"\w*(tae|vae)w2 2"),
        LatentSpace("hunyuan-video", "HunyuanVideo", 16, "hunyuan_video_vae_bf16.safetensors", r"^taehv$"),
        LatentSpace("hunyuan-video15", "HunyuanVideo 1.5", 32, "hunyuanvideo15_vae_fp16.safetensors"),
        LatentSpace("hunyuan-image", "HunyuanImage 2.1", 64, "hunyuan_image_2.1_vae_fp16.safetensors"),
        LatentSpace("ltx", "LTX", 128, None),
        LatentSpace("cosmos", "Cosmos 1", 16, "cosmos_cv8x8x8_1.0.safetensors"),
        LatentSpace("mochi", "Mochi", 12, "mochi_vae.safetensors"),
        LatentSpace("cogvideox", "CogVideoX", 16, "cogvideox_vae.safetensors"),
        LatentSpace("seedvr2", "SeedVR2", 16, "seedvr2_ema_vae_fp16.safetensors"),
        LatentSpace("ace15", "ACE-Step 1.5", 64, "ace_1.5_vae.safetensors"),
        LatentSpace("qwen-image21", "Qwen-Image 2.1", 0, "qwen_image_2.1_vae_bf16.safetensors"),
        LatentSpace("ming-image", "Ming-Image", 0, "ming_image_vae_bf16.safetensors"),
        LatentSpace("minimax-h3", "MiniMax H3", 0, "minimax_h3_video_vae_fp16.safetensors"),
        LatentSpace("minimax-music3", "MiniMax Music 3", 0, "minimax_music3_dav.safetensors"),
        LatentSpace("trellis2", "TRELLIS.2", 0, "trellis_2_shape_vae_bf16.safetensors", r"trellis ?2"),
        LatentSpace("pixels", "pixel-space", 3, "pixel_space", r"^pixel space$"),
    )
}

# A name belongs to the first that matches, so the narrower patterns come first.
TEXT_ENCODERS = {
    encoder.id: encoder
    for encoder in (
        TextEncoder("umt5-wrapper", "UMT5-XXL (WanVideoWrapper)", 768, None, r"umt5 xxl enc(?!oder)"),
        TextEncoder("umt5-xxl", "UMT5-XXL", 4096, "umt5_xxl_fp8_e4m3fn_scaled.safetensors", r"um ?t5 ?xxl"),
        TextEncoder("old-t5-xxl", "T5-XXL 1.0", 1024, "oldt5_xxl_fp8_e4m3fn_scaled.safetensors", r"old ?t5"),
        TextEncoder("byt5", "ByT5", 1472, "byt5_small_glyphxl_fp16.safetensors", r"by ?t5"),
        TextEncoder("t5-gemma", "T5Gemma", 768, "t5gemma_b_b_ul2.safetensors", r"t5 ?gemma"),
        TextEncoder("t5-base", "T5-Base", 768, "t5-base.safetensors", r"t5 base"),
        TextEncoder("t5-xxl", "T5-XXL", 4096, "t5xxl_fp16.safetensors", r"t5 ?(v1 1 )?xxl\w*"),
        TextEncoder("jina-clip", "Jina CLIP 2", 1024, "jina_clip_v2_bf16.safetensors", r"jina clip"),
        TextEncoder("clip-g", "CLIP-G", 1280, "clip_g.safetensors", r"clip ?g|big ?g"),
        TextEncoder("clip-h", "CLIP-H", 1024, "clip_h.safetensors", r"clip ?h"),
        TextEncoder("clip-l", "CLIP-L", 768, "clip_l.safetensors", r"clip ?l|vi ?t l 14"),
        TextEncoder("llama-3", "Llama 3 8B", 4096, "llava_llama3_fp8_scaled.safetensors", r"llama ?3"),
        TextEncoder(
            "qwen2.5-vl-7b",
            "Qwen2.5-VL 7B",
            3584,
            "qwen_2.5_vl_7b_fp8_scaled.safetensors",
            r"qwen ?2 ?5 vl 7b",
        ),
        TextEncoder(
            "qwen2.5-vl-3b",
            "Qwen2.5-VL 3B",
            2048,
            "qwen_2.5_vl_fp16.safetensors",
            r"qwen ?2 ?5 vl (3b|fp16)",
        ),
        TextEncoder(
            "qwen3-vl-4b", "Qwen3-VL 4B", 2560, "qwen3vl_4b_fp8_scaled.safetensors", r"qwen ?3 ?vl 4b"
        ),
        TextEncoder(
            "qwen3-vl-8b", "Qwen3-VL 8B", 4096, "qwen3vl_8b_fp8_scaled.safetensors", r"qwen ?3 ?vl 8b"
        ),
        TextEncoder("qwen3-0.6b", "Qwen3 0.6B", 1024, "qwen_3_06b_base.safetensors", r"qwen ?(3 )?0 ?6b"),
        TextEncoder("qwen3-1.7b", "Qwen3 1.7B", 2048, "qwen_1.7b_ace15.safetensors", r"qwen ?(3 )?1 7b"),
        TextEncoder("qwen3-4b", "Qwen3 4B", 2560, "qwen_3_4b.safetensors", r"qwen ?3 4b|qwen 4b ace15"),
        TextEncoder("qwen3-8b", "Qwen3 8B", 12288, "qwen_3_8b_fp8mixed.safetensors", r"qwen ?3 8b"),
        TextEncoder("ovis", "Ovis 2.5", 2048, "ovis_2.5.safetensors", r"ovis ?2 5"),
        TextEncoder("ministral-3b", "Ministral 3B", 3072, "ministral-3-3b.safetensors", r"ministral 3 3b"),
        TextEncoder(
            "mistral-3",
            "Mistral 3 Small",
            15360,
            "mistral_3_small_flux2_fp8.safetensors",
            r"mistral (3 )?small",
        ),
        TextEncoder("gemma-2-2b", "Gemma 2 2B", 2304, "gemma_2_2b_fp16.safetensors", r"gemma ?2 2b"),
        TextEncoder("gemma-3-4b", "Gemma 3 4B", 2560, "gemma_3_4b_it_bf16.safetensors", r"gemma ?3 4b"),
        TextEncoder(
            "gemma-3-12b", "Gemma 3 12B", 3840, "gemma_3_12B_it_fp4_mixed.safetensors", r"gemma ?3 12b"
        ),
        TextEncoder("gemma-4-12b", "Gemma 4 12B", 0, None, r"gemma ?4 12b"),
        TextEncoder(
            "qwen3-vl-32b",
            "Qwen3-VL 32B",
            0,
            "qwen3vl_32b_minimax_h3_nvfp4_awq.safetensors",
            r"qwen ?3 ?vl 32b",
        ),
        TextEncoder("qwen3.5-9b", "Qwen3.5 9B", 0, "qwen3.5_9b_int8_convrot.safetensors", r"qwen ?3 5 9b"),
        TextEncoder(
            "ling-mini",
            "Ling-mini 2.0",
            0,
            "ming_image_0.1_ling_mini_2.0_int8_convrot.safetensors",
            r"ling mini",
        ),
        TextEncoder(
            "minimax-music3",
            "MiniMax Music 3",
            0,
            "minimax_music3_text_encoder_pruned_int8_convrot.safetensors",
            r"mini ?max music3",
        ),
        TextEncoder("gpt-oss-20b", "GPT-OSS 20B", 2880, "gpt_oss_20b_nvfp4.safetensors", r"gpt oss 20b"),
    )
}
