"""Names from pictures: views of an object, and the image and text model that describes them."""
